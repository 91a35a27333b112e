"""PyTorch's names for dumps, which change between releases, and ours, which do not."""

from typing import Any

METRICS = {
    "compilation_metrics": "metrics",
    "bwd_compilation_metrics": "backward_metrics",
    "aot_autograd_backward_compilation_metrics": "backward_metrics",
    "compilation_metrics_runtime": "runtime_metrics",
    "bwd_compilation_metrics_runtime": "runtime_metrics",
}
_KINDS = METRICS | {
    "inductor_output_code": "output_code",
    "inductor_aot_wrapper_code": "output_code",
    "inductor_aot_code": "output_code",
    "inductor_post_grad_graph": "post_grad_graph",
    "after_post_grad_graph": "post_grad_graph",
    "aot_forward_graph": "aot_graph",
    "aot_backward_graph": "aot_graph",
    "aot_inference_graph": "aot_graph",
    "aot_joint_graph": "joint_graph",
    "after_pre_grad_graph": "pre_grad_graph",
    "inductor_pre_grad_graph": "pre_grad_graph",
    "dynamo_output_graph": "dynamo_graph",
    "dynamo_cpp_guards_str": "guards",
    "dynamo_guards": "guards",
    "fx_graph_runnable": "runnable",
    "inductor_provenance_tracking_node_mappings": "provenance",
    "describe_storage": "inputs",
    "describe_tensor": "inputs",
    "describe_source": "inputs",
}
_PYTHON_KINDS = {"output_code", "runnable", "dump_file", "exported_program", "optimize_ddp_split_child"}
_PYTHON_STARTS = (b"class ", b"def ", b"import ", b"from ", b"# ")


def kind_of(name: str) -> str:
    return _KINDS.get(name, name)


def language_of(kind: str, body: dict[str, Any], data: bytes) -> str:
    head = data[:200].lstrip()
    if body.get("type") in ("cpp", "cu", "h") or head.startswith(b"#include"):
        return "cpp"
    if head.startswith((b"{", b"[")) and (body.get("encoding") == "json" or data[-8:].rstrip().endswith((b"}", b"]"))):
        return "json"
    return "python" if kind in _PYTHON_KINDS or head.startswith(_PYTHON_STARTS) else "text"
