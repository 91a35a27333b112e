"""The graphs that `draw`, `extract` and `bench` work on."""

from graphtrace.analyze.graphs.distinct import DistinctGraph, distinct_graphs, group_graphs, model_name

__all__ = ["DistinctGraph", "distinct_graphs", "group_graphs", "model_name"]
