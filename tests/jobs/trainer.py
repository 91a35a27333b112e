"""Hugging Face's Trainer on a tiny Llama: 12 steps of 4 passes, with an evaluation and a checkpoint after every fourth.

Batches are padded, so the model recompiles once. The evaluation runs no compiled graph. On two ranks, after a run on
one with the same cache, rank 1's first batch has another length: it misses the cache, and rank 0 waits for it.
"""

import os
import random
import tempfile

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import LlamaConfig, LlamaForCausalLM, Trainer, TrainingArguments

random.seed(0)
torch.manual_seed(0)
config = LlamaConfig(
    vocab_size=128,
    hidden_size=32,
    intermediate_size=64,
    num_hidden_layers=1,
    num_attention_heads=2,
    num_key_value_heads=2,
    use_cache=False,
)
model = LlamaForCausalLM(config)


def texts(count):
    return [{"input_ids": [random.randrange(1, 128) for _ in range(random.randint(8, 40))]} for _ in range(count)]


def collate(rows):
    ids = pad_sequence([torch.tensor(row["input_ids"]) for row in rows], batch_first=True)
    return {"input_ids": ids, "attention_mask": (ids != 0).long(), "labels": ids.masked_fill(ids == 0, -100)}


with tempfile.TemporaryDirectory() as folder:
    arguments = TrainingArguments(
        folder,
        max_steps=12,
        per_device_train_batch_size=4,
        per_device_eval_batch_size=4,
        gradient_accumulation_steps=4,
        eval_strategy="steps",
        eval_steps=4,
        save_steps=4,
        logging_steps=4,
        torch_compile=True,
        use_cpu=True,
        report_to=[],
        disable_tqdm=True,
        ddp_backend="gloo" if "RANK" in os.environ else None,
    )
    Trainer(model, arguments, train_dataset=texts(400), eval_dataset=texts(18), data_collator=collate).train()
