"""PRECISION goes into the cache key of `project`. `tuned` bypasses the cache, for a pass that is a plain function."""

import os

import torch

torch.set_float32_matmul_precision(os.environ["PRECISION"])


@torch.compile
def project(x):
    return x @ x


@torch.compile(options={"post_grad_custom_post_pass": lambda graph: None})
def tuned(x):
    return x @ x @ x


for _ in range(4):
    tuned(project(torch.ones(4, 4)))
