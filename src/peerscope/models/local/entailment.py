"""The `Model` for an entailment classifier, which says whether one text follows from another."""

import asyncio
import threading
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from peerscope.errors import InputError
from peerscope.models.base import Capabilities, ModelSettings, Profile, Reply, Request, Usage
from peerscope.models.local.codec import explain_loading
from peerscope.models.local.formats import choose_device, choose_dtype
from peerscope.models.local.onednn import multiplies_bfloat16
from peerscope.models.local.quiet import quiet
from peerscope.models.local.source import find_source
from peerscope.models.local.weights import context_of, loading


class EntailmentModel:
    """Scores a request of two messages, a premise and a hypothesis. Its options are label names."""

    capabilities = Capabilities(concurrency=4, entails=True)
    profile = Profile()

    def __init__(self, name: str, settings: ModelSettings) -> None:
        self._device = choose_device(settings.device)
        with quiet():
            self._source = find_source(name, trusted=settings.trust_remote_code)
            self._trust: dict[str, Any] = {"trust_remote_code": self._source.trusted}
            config = AutoConfig.from_pretrained(self._source.folder, **self._trust)
        self._labels = {label.lower(): index for index, label in config.id2label.items()}
        if "entailment" not in self._labels:
            raise InputError(
                f"hf:{name} is a classifier with the labels {', '.join(self._labels)}. Use a chat "
                "model or, as a checker, one with a label named entailment."
            )
        dtype = choose_dtype(settings.dtype, self._device)
        if settings.dtype in ("auto", "mixed", "int8"):  # The last two are for chat models.
            is_quick = dtype == "bfloat16" or multiplies_bfloat16(self._device)
            dtype = "bfloat16" if is_quick else "float32"
        self._dtype = getattr(torch, dtype)
        self.identity = f"hf:{self._source.identity} {dtype}"
        self._loaded: tuple[Any, Any] | None = None
        self._busy = threading.Lock()

    async def generate(self, request: Request) -> Reply:
        raise InputError(
            f"hf:{self._source.name} is an entailment model, which writes no replies and can only "
            "be a --checker. Use a chat model, such as hf:HuggingFaceTB/SmolLM2-360M-Instruct."
        )

    async def score(self, request: Request) -> Reply:
        if "entailment" not in request.options:
            return await self.generate(request)
        return await asyncio.to_thread(self._score, request)

    async def close(self) -> None:
        self._loaded = None

    def _score(self, request: Request) -> Reply:
        premise, hypothesis = (message.content for message in request.messages)
        with self._busy, torch.inference_mode():
            tokenizer, network = self._loaded = self._loaded or self._load()
            context = min(tokenizer.model_max_length, context_of(network.config))
            # A premise that does not fit is read in overlapping parts, and the best part counts.
            parts = tokenizer(
                premise,
                hypothesis,
                truncation="only_first",
                max_length=context,
                stride=context // 8,
                return_overflowing_tokens=True,
                padding=True,
                return_tensors="pt",
            )
            del parts["overflow_to_sample_mapping"]
            scores = network(**parts.to(self._device)).logits.float().log_softmax(-1)
        best = scores[scores[:, self._labels["entailment"]].argmax()].tolist()
        found = (self._labels.get(option) for option in request.options)
        logprobs = tuple(None if index is None else best[index] for index in found)
        return Reply(logprobs=logprobs, usage=Usage(parts["input_ids"].numel()))

    def _load(self) -> tuple[Any, Any]:
        with quiet():
            folder = self._source.fetch_weights()
        try:
            with quiet(), loading:
                # A text that spells out a separator, such as `</s>`, must stay text.
                tokenizer = AutoTokenizer.from_pretrained(
                    folder, split_special_tokens=True, **self._trust
                )
                network = AutoModelForSequenceClassification.from_pretrained(
                    folder, dtype=self._dtype, use_safetensors=True, **self._trust
                )
        except Exception as error:
            raise explain_loading(self._source, "weights", error) from None
        return tokenizer, network.to(self._device).eval()
