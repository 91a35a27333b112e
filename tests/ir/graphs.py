"""Looking graphs up in a recording, and small printed graphs."""

import graphtrace
from graphtrace.ir.kernels import kernel_dumps, map_kernels


def texts_of(graph):
    return {kind: dump.text for kind, dump in kernel_dumps(graph.dumps).items()}


def graphs_in(path):
    """By function, with "_backward" after the name of a backward graph."""
    graphs = graphtrace.load_trace(path).ranks[0].graphs
    return {graph.function + "_backward" * (graph.kind == "backward"): graph for graph in graphs}


def kernels_in(path):
    return {name: map_kernels(texts_of(graph)) for name, graph in graphs_in(path).items()}


def edges_of(calls):
    pairs = ((buffer.writer, call) for call in calls for buffer in call.inputs)
    return {(writer.index, call.index) for writer, call in pairs if writer and writer is not call}


def ops_by_call(kernels):
    return [[node.op for node in call.ops] for call in kernels.calls]


def printed(parameters, *statements):
    lines = ["class <lambda>(torch.nn.Module):", f"    def forward(self, {parameters}):"]
    return "\n".join(lines + [f"        {statement}" for statement in statements]) + "\n"
