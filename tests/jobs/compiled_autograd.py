"""Training with compiled autograd; the batch size changes once, at step 3.

Right answer: each step is `forward`, then one compiled-autograd graph, the backward of the last line. The backward is
compiled again at step 1, when there are gradients to add to, and at step 3, as the forward is. Every graph has a
compile id.
"""

import torch

torch._dynamo.config.compiled_autograd = True


class Net(torch.nn.Linear):
    def forward(self, x):
        return super().forward(x).sin().sum()


net = torch.compile(Net(8, 8), backend="aot_eager")
for step in range(8):
    loss = net(torch.ones(4 if step < 3 else 6, 8))
    with torch._dynamo.compiled_autograd._enable(torch.compile(backend="eager")):
        loss.backward()
