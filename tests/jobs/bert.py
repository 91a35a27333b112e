"""One training step of a BERT with random weights. LAYERS sets its depth."""

import os

import torch
from transformers import BertConfig, BertModel

torch.manual_seed(0)
config = BertConfig(
    vocab_size=512,
    hidden_size=64,
    num_hidden_layers=int(os.environ.get("LAYERS", "2")),
    num_attention_heads=4,
    intermediate_size=128,
    max_position_embeddings=64,
)


class Bert(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.bert = BertModel(config)

    def forward(self, tokens):
        return self.bert(tokens).pooler_output.square().mean()


model = torch.compile(Bert(), fullgraph=True)
for step in range(2):
    model(torch.randint(0, config.vocab_size, (2, 16))).backward()
