"""Its compiled function calls only code that Dynamo must leave alone. It trains until it is killed."""

import time

import torch

model = torch.nn.Linear(4, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
predict = torch.compiler.disable(model)


@torch.compile(backend="eager")
def forward(batch):
    return predict(batch)


while True:
    forward(torch.ones(4)).backward()
    optimizer.step()
    time.sleep(0.3)
