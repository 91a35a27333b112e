"""Planted: tiny GPT-2 with a graph break (.item() logging) between model and loss, plus a compiled AdamW step; 6
steps.
"""

import time

import torch
import torch.nn.functional as F
from transformers import GPT2Config, GPT2LMHeadModel

torch.manual_seed(0)
cfg = GPT2Config(
    n_layer=2,
    n_head=2,
    n_embd=32,
    n_positions=32,
    vocab_size=128,
    bos_token_id=0,
    eos_token_id=0,
    resid_pdrop=0.0,
    embd_pdrop=0.0,
    attn_pdrop=0.0,
    use_cache=False,
)
model = GPT2LMHeadModel(cfg).train()
opt = torch.optim.AdamW(model.parameters(), lr=1e-3)
peaks = []


@torch.compiler.disable
def log_peak(t):
    peaks.append(t.item())


@torch.compile
def forward_loss(ids):
    logits = model(input_ids=ids).logits
    log_peak(logits.detach().abs().max())  # PLANTED graph break
    return F.cross_entropy(logits[:, :-1].reshape(-1, 128), ids[:, 1:].reshape(-1))


@torch.compile
def opt_step():
    opt.step()


for step in range(6):
    t0 = time.perf_counter()
    loss = forward_loss(torch.randint(0, 128, (4, 32)))
    loss.backward()
    opt_step()
    opt.zero_grad()
    print(f"step {step} loss {loss.item():.3f} {1e3 * (time.perf_counter() - t0):.1f} ms", flush=True)
