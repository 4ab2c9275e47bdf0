"""Tell the voices of a debate apart by the embeddings of their labels."""

from functools import lru_cache

import torch
from transformers import AutoModel, AutoTokenizer

from peerscope.models.local.codec import explain_loading
from peerscope.models.local.source import find_source

SAME_VOICE = 0.75


class Voices:
    """Compares whole labels, as in `calm voice`: bare synonyms fall short of the threshold."""

    def __init__(self, name: str) -> None:
        source = find_source(name.removeprefix("hf:"))
        folder = source.fetch_weights()
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(folder)
            self._network = AutoModel.from_pretrained(
                folder, use_safetensors=True, use_kernels=False
            ).eval()
        except Exception as error:
            raise explain_loading(source, "embeddings", error) from None
        self._embedding = lru_cache(maxsize=10_000)(self._embed)

    def same(self, one: str, other: str) -> bool:
        return float(self._embedding(one) @ self._embedding(other)) >= SAME_VOICE

    def _embed(self, adjective: str) -> torch.Tensor:
        label = f"{adjective} voice"
        tokens = self._tokenizer(label, return_tensors="pt", truncation=True, max_length=32)
        with torch.no_grad():
            states = self._network(**tokens).last_hidden_state[0]
        return torch.nn.functional.normalize(states.mean(0).float(), dim=0)
