"""Trains a tiny language model on the CPU, with two habits that are worth seeing in a report.

The NaN check breaks the graph, and the short last batch of each epoch causes a recompile.

    TORCH_TRACE=/tmp/t python examples/train.py
    graphtrace render /tmp/t -o report.html
"""

import torch
import torch.nn.functional as F
from torch import nn

import graphtrace

VOCABULARY, WIDTH, LENGTH = 64, 32, 16


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.up = nn.Linear(WIDTH, 4 * WIDTH)
        self.down = nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x):
        return x + self.down(F.gelu(self.up(self.norm(x))))


torch.manual_seed(0)
model = nn.Sequential(nn.Embedding(VOCABULARY, WIDTH), Block(), Block(), nn.Linear(WIDTH, VOCABULARY))
optimizer = torch.optim.SGD(model.parameters(), lr=0.3)
texts = (torch.randint(VOCABULARY, (300, 1)) + torch.arange(LENGTH + 1)) % VOCABULARY


@torch.compile(dynamic=False)
def compute_loss(batch):
    logits = model(batch[:, :-1])
    if logits.isnan().any():
        raise ValueError("the model diverged")
    return F.cross_entropy(logits.flatten(0, 1), batch[:, 1:].flatten())


@torch.compile
def accuracy(batch):
    return (model(batch[:, :-1]).argmax(-1) == batch[:, 1:]).float().mean()


for epoch in range(3):
    for batch in texts.split(16):
        loss = compute_loss(batch)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    graphtrace.mark("eval")  # optional: a label on the timeline
    with torch.no_grad():
        print(f"epoch {epoch}: loss {loss.item():.3f}, accuracy {accuracy(texts[:64]).item():.2f}")
