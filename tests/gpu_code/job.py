"""Compiles for an H100 that is not there: tensors are fake, the device's facts are stated, and no code is loaded.

Dynamo, AOTAutograd and Inductor are real, so the log holds the Triton code that a GPU would be given. It needs the
triton package; remake.sh runs it.
"""

import types

import torch
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

H100 = types.SimpleNamespace(
    name="H100",
    major=9,
    minor=0,
    multi_processor_count=132,
    regs_per_multiprocessor=65536,
    max_threads_per_multi_processor=2048,
    max_threads_per_block=1024,
    warp_size=32,
    total_memory=80 << 30,
    L2_cache_size=50 << 20,
    shared_memory_per_block_optin=227 << 10,
    shared_memory_per_multiprocessor=228 << 10,
    gcnArchName="",
)


def pretend_to_have_a_gpu():
    from torch.utils import _triton

    torch.cuda.get_device_properties = lambda *args, **kwargs: H100
    torch.cuda.get_device_capability = lambda *args, **kwargs: (H100.major, H100.minor)
    torch.cuda.get_device_name = lambda *args, **kwargs: H100.name
    torch.cuda.current_device = lambda: 0
    _triton.has_triton, _triton.triton_hash_with_backend = lambda: True, lambda: "none"
    from torch._dynamo.device_interface import CudaInterface
    from torch._inductor import codecache, graph
    from torch._inductor.fx_passes import joint_graph

    target = GPUTarget("cuda", 90, H100.warp_size)
    triton.runtime.driver.set_active(
        types.SimpleNamespace(get_current_target=lambda: target, get_benchmarker=lambda: None)
    )
    CudaInterface.Worker.get_device_properties = staticmethod(torch.cuda.get_device_properties)
    CudaInterface.get_device_properties = staticmethod(torch.cuda.get_device_properties)
    CudaInterface.get_compute_capability = staticmethod(lambda device=None: 90)
    CudaInterface.current_device = staticmethod(lambda: 0)

    # These two make the device current, which a build for the CPU cannot.
    torch.Tensor.copy_ = lambda tensor, source: torch.ops.aten.copy_.default(tensor, source)
    joint_graph.lazy_init = lambda *args, **kwargs: None

    def load_nothing(key, path, *args, **kwargs):
        results = [None] * len(graph.V.graph.graph_outputs)
        runner = types.SimpleNamespace(recursively_apply_fns=lambda wrappers: None, partitions=[])
        return types.SimpleNamespace(key=key, __file__=path, call=lambda inputs: results, runner=runner)

    codecache.PyCodeCache.load_by_key_path = load_nothing


pretend_to_have_a_gpu()


def mlp(x, up, down):
    normal = x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6)
    hidden = torch.nn.functional.silu(normal @ up)
    return x + hidden @ down


def norm_backward(grad, x, mean, rstd, scale, weight):
    grad = (grad @ weight).tanh()
    grads = torch.ops.aten.native_layer_norm_backward(grad, x, [768], mean, rstd, scale, scale, [True] * 3)
    return (grads[0] @ weight).relu(), grads[1], grads[2]


def rms_backward(grad, x, scale):
    weighted = grad * scale
    return weighted - x * (weighted * x).mean(-1, keepdim=True), (grad * x).sum(0)


def softmax(x, weight):
    return (x @ weight).softmax(-1) @ weight


@triton.jit
def scale_rows(source, factors, target, size, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    pointers = target + offsets
    tl.store(pointers, tl.load(source + offsets, offsets < size) * tl.load(factors), offsets < size)


@triton.jit
def increase(pointers, values):
    tl.store(pointers, tl.load(pointers) + values)


@triton.autotune([triton.Config({"BLOCK": 128}), triton.Config({"BLOCK": 256})], key=[])
@triton.jit
def add_in_place(part, BLOCK: tl.constexpr, total):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    increase(total + offsets, tl.load(part + offsets))


def own_kernels(x, factor):
    scaled = x.exp()
    scale_rows[(8,)](x.sin(), factor, scaled, x.numel(), BLOCK=128)
    add_in_place[lambda meta: (1024 // meta["BLOCK"],)](total=scaled, part=x)
    return scaled.cos()


def scan_and_sum(x):
    return x.cumsum(0), x.exp().sum()


def update_all(a, b, grad_a, grad_b):
    torch._foreach_add_([a, b], [grad_a, grad_b], alpha=-0.1)


def partitioned(x):
    return x.sin().cpu().to(x.device).cos()


def counts_calls(x, calls):
    calls.add_(1)
    return x.relu()


def partly_on_the_host(x):
    return x.sin().cpu()


def run(function, *shapes, dtype=torch.float32, **options):
    with torch._subclasses.FakeTensorMode(allow_non_fake_inputs=True):
        inputs = [torch.empty(shape, dtype=dtype, device="cuda:0") for shape in shapes]
        torch.compile(function, fullgraph=True, options=options)(*inputs)


UNPARTITIONED = {"triton.cudagraphs": True, "graph_partition": False}
torch.set_float32_matmul_precision("high")
run(mlp, (4096, 512), (512, 2048), (2048, 512), epilogue_fusion=False)
run(norm_backward, (32768, 768), (32768, 768), (32768, 1), (32768, 1), (768,), (768, 768))
run(rms_backward, (32768, 768), (32768, 768), (768,), dtype=torch.float16)
run(softmax, (4096, 2048), (2048, 2048), **{"triton.multi_kernel": 1})
run(own_kernels, (1024,), (1,))
run(scan_and_sum, (1 << 22,), **{"triton.cooperative_reductions": True})
run(update_all, (64,), (32,), (64,), (32,))
run(counts_calls, (64,), (1,), **UNPARTITIONED, **{"triton.cudagraph_support_input_mutation": False})
run(partitioned, (64,), **{"triton.cudagraphs": True})
run(partly_on_the_host, (64,), **UNPARTITIONED)
