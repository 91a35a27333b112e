"""Calls a graph as fast as it can, until its standard input is closed."""

import select
import sys

import torch

import graphtrace

double = torch.compile(lambda x: x * 2)
x = torch.ones(2)
double(x)
print("busy", flush=True)
while not select.select([sys.stdin], [], [], 0)[0]:
    double(x)
    for _ in range(20):
        graphtrace.step()
