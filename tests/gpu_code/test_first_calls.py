"""What PyTorch logs of a graph's first calls on a GPU. The records are hand-built, after its source."""

import pytest

import graphtrace
from tests.read.logs import Log

TUNED, CAPTURED = {"runtime_triton_autotune_time_us": 3000}, {"runtime_cudagraphify_time_us": 2000}


def loaded(log, tmp_path):
    (tmp_path / "a.log").write_bytes(bytes(log))
    return graphtrace.load_trace(tmp_path)


@pytest.mark.parametrize(
    ("metrics", "name", "phases"),
    [
        (TUNED, "autotune", {"autotune": 3_000_000}),
        (CAPTURED, "CUDA graph capture", {"cudagraph_capture": 2_000_000}),
        (TUNED | CAPTURED, "autotune and CUDA graph capture", {"autotune": 3_000_000, "cudagraph_capture": 2_000_000}),
    ],
)
def test_capture_is_not_called_autotuning(tmp_path, metrics, name, phases):
    log = (
        Log().compile("f").add("compilation_metrics_runtime", metrics | {"duration_us": sum(metrics.values())}, frame=0)
    )
    (entry,) = loaded(log, tmp_path).ranks[0].compiles
    assert (entry.spans[-1].name, entry.phases) == (name, phases)


def test_a_backward_graph_can_skip_cuda_graphs_alone(tmp_path):
    reason = "skipping cudagraphs due to disabling cudagraphs due to incompatible op aten.nonzero.default"
    log = Log().compile("f").add("bwd_compilation_metrics", {"cudagraph_skip_reason": reason}, frame=0)
    (finding,) = (each for each in graphtrace.diagnose(loaded(log, tmp_path)).findings if each.kind == "cudagraph-skip")
    assert finding.message.startswith("The backward of f ")
    assert finding.message.endswith("asked for: incompatible op aten.nonzero.default.")
