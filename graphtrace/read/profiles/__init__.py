"""Profiles of `torch.profiler`: reading one, and finding the calls of graphs in it with their kernels."""
