"""Planted: rank 1 fails on the first try, so torchrun --max-restarts 1 starts both ranks again."""

import os
import sys
import time
from pathlib import Path

import torch


def first_try(x):
    return x + 1


def second_try(x):
    return x + 2


again = os.environ["TORCHELASTIC_RESTART_COUNT"] != "0"
torch.compile(second_try if again else first_try, backend="eager")(torch.ones(2))
compiled = Path(os.environ["TORCH_TRACE"], "rank 0 has compiled")
if os.environ["RANK"] == "0":
    compiled.touch()
elif not again:
    while not compiled.exists():
        time.sleep(0.1)
    sys.exit(1)
