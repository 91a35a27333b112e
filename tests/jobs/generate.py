"""generate() on a tiny Llama with a static cache.

Right answer: LlamaForCausalLM.forward recompiles three times: 0/1 for decoding after the prefill, 0/2 because the
prompt went from 5 tokens to 9, and 0/3 because the cache went from 12 to 16. `len(kwargs)` explains only the first.
"""

import torch
from transformers import LlamaConfig, LlamaForCausalLM

torch.manual_seed(0)
sizes = {"vocab_size": 128, "hidden_size": 32, "intermediate_size": 64}
model = LlamaForCausalLM(LlamaConfig(**sizes, num_hidden_layers=1, num_attention_heads=2, num_key_value_heads=2)).eval()
model.generation_config.cache_implementation = "static"
model.forward = torch.compile(model.forward, fullgraph=True, backend="eager")
for length, new in ((5, 8), (9, 8), (7, 10)):
    ids = torch.randint(3, 128, (1, length))
    lengths = {"max_new_tokens": new, "min_new_tokens": new}
    model.generate(ids, attention_mask=torch.ones_like(ids), **lengths, do_sample=False, pad_token_id=0)
