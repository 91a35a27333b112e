"""Every way to get a graph, each after a mark with its name. Prints what must not depend on graphtrace."""

import gc
import json
import threading
import warnings
import weakref

import torch
from torch._dynamo.utils import counters
from torch._inductor.compile_fx import compile_fx_inner
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils.checkpoint import checkpoint

import graphtrace

torch.manual_seed(0)
x = torch.rand(4, 4)
weight = torch.rand(4, 4, requires_grad=True)
results = {}


def scenario(function):
    graphtrace.mark(function.__name__)
    result = function()
    results[function.__name__] = result.tolist() if isinstance(result, torch.Tensor) else result


@scenario
def recompile():
    @torch.compile
    def choose(x, flag):
        return x.sin() if flag else x.cos()

    return choose(x, True) + choose(x, False) + choose(x, True)


@scenario
def equal_graphs():
    @torch.compile
    def first(x):
        return x.sin()

    @torch.compile
    def second(x):
        return x.sin()

    return first(x) + second(x) + first(x)


@scenario
def graph_break():
    @torch.compile
    def broken(x):
        x = x.sin()
        torch._dynamo.graph_break()
        return x.cos()

    return broken(x)


@scenario
def lazy_backward():
    @torch.compile
    def early(w):
        return w.sin()

    @torch.compile
    def late(w):
        return w.cos()

    late(early(weight)).sum().backward()
    return weight.grad


@scenario
def checkpointed():
    @torch.compile
    def block(w):
        return w.sin()

    checkpoint(block, weight, use_reentrant=False).sum().backward()
    return weight.grad


@scenario
def compiled_autograd():
    loss = weight.sin().sum()
    with torch._dynamo.compiled_autograd._enable(torch.compile):
        loss.backward()
    return weight.grad


@torch.compile
def inner(x):
    return x.cos()


@torch.library.custom_op("scenarios::nest", mutates_args=())
def nest(x: torch.Tensor, fail: bool) -> torch.Tensor:
    if fail:
        raise ArithmeticError("planted")
    return inner(x)


nest.register_fake(lambda x, fail: torch.empty_like(x))


@scenario
def nested():
    @torch.compile
    def outer(x):
        return nest(x, False)

    outer(x)
    return outer(x)


@scenario
def raises():
    @torch.compile
    def failing(x):
        return nest(x, True)

    try:
        failing(x)
    except ArithmeticError as error:
        return [str(error), error.__context__ is None]


@scenario
def threads():
    @torch.compile
    def shared(x):
        return x.sin()

    shared(x)
    thread = threading.Thread(target=shared, args=(x,))
    thread.start()
    thread.join()


@scenario
def marks_inside():
    @torch.compile(fullgraph=True)
    def marked(x):
        graphtrace.step()
        graphtrace.mark("inside")
        return x.sin()

    return marked(x) + marked(x)


@scenario
def marks_between_breaks():
    @torch.compile
    def looping(x):
        for _ in range(2):
            torch._dynamo.graph_break()
            graphtrace.step()
        return x

    return looping(x)


@scenario
def standalone():
    module = make_fx(lambda x: (x.cos(),))(x)
    return torch._inductor.compile(module, [x])(x)[0] + torch._inductor.standalone_compile(module, [x])(x)[0]


@scenario
def nothing_is_kept_alive():
    graph = compile_fx_inner(make_fx(lambda x: (x.sin(),))(x), [x])
    call, inputs = graph.current_callable, [x.clone()]
    tensor = weakref.ref(inputs[0])
    graph.current_callable = lambda inputs: (call(inputs), tensor() is None)
    _, input_freed = graph(inputs)
    graph = weakref.ref(graph)
    gc.collect()
    return [input_freed, graph() is None]


@scenario
def raw_graph_under_dynamo():
    graph = compile_fx_inner(make_fx(lambda x: (x @ x,))(x), [x])

    @torch.compile(backend="eager")
    def caller(x):
        return graph([x + 1])[0] + 1

    with warnings.catch_warnings():
        # Dynamo complains of the generated code.
        warnings.simplefilter("ignore")
        return caller(x)


counts = {group: dict(counters[group]) for group in ("frames", "stats", "aot_autograd")}
counts["breaks"] = sum(counters["graph_break"].values())
counts["frame_ids"] = torch._dynamo.convert_frame.FRAME_COUNTER
counts["cache"] = {name: count for name, count in counters["inductor"].items() if name.startswith("fxgraph_cache")}


@scenario
def reset():
    torch._dynamo.reset()

    @torch.compile
    def afresh(x):
        return x.tanh()

    return afresh(x)


print(json.dumps({"results": results, "counts": counts}))
