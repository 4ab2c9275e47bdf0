"""Loads weights and adapters."""

import threading
import warnings
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, GenerationConfig

from peerscope.errors import InputError, PeerscopeError, require_extra
from peerscope.models.local.codec import explain_loading
from peerscope.models.local.onednn import is_known, multiplies_bfloat16
from peerscope.models.local.source import Source
from peerscope.models.local.stored import leave_in_files, linear_weights_unread, widen

_CONTEXT_FIELDS = ("max_position_embeddings", "max_seq_len", "seq_length")
_UNBOUNDED = 1 << 30
# While it loads a model, transformers changes settings of the whole process.
loading = threading.Lock()


class ClassifierError(InputError):
    """The model gives labels, and writes no replies."""


@dataclass(frozen=True, slots=True)
class Weights:
    """A loaded network and what its config says about it."""

    network: Any
    device: torch.device
    dtype: str
    context: int
    stop_tokens: frozenset[int]


def check_config(source: Source) -> Any:
    """The config. Refuses what cannot write replies, before any weights are downloaded."""
    if source.base:
        require_extra("train", "peft", purpose=f"The adapter hf:{source.name}")
    try:
        config = AutoConfig.from_pretrained(source.config_folder, trust_remote_code=source.trusted)
    except Exception as error:
        raise explain_loading(source, "config", error) from None
    if any(name.endswith("ForSequenceClassification") for name in config.architectures or ()):
        raise ClassifierError(f"hf:{source.name} is a classifier. Use a chat model.")
    masked = any(name.endswith("ForMaskedLM") for name in config.architectures or ())
    if masked or config.is_encoder_decoder:
        raise InputError(
            f"hf:{source.name} is a {config.model_type} model, not a decoder-only language model. "
            "Use a chat model, such as hf:HuggingFaceTB/SmolLM2-360M-Instruct."
        )
    return config


def load_weights(source: Source, device: torch.device, dtype: str) -> Weights:
    """Weights that the engine is to convert are left in their files."""
    packs = dtype == "bfloat16" and multiplies_bfloat16(device)
    lazily = packs or (device.type == "cpu" and dtype in ("float32", "mixed", "int8"))
    try:
        with loading, warnings.catch_warnings(action="ignore"):
            network = _load_network(source, dtype, lazily=lazily).to(device).eval()
    except (PeerscopeError, MemoryError, torch.OutOfMemoryError):
        raise
    except Exception as error:
        raise explain_loading(source, "weights", error) from None
    stops = network.generation_config.eos_token_id
    # The publisher's decoding defaults (top-p, repetition penalty) are no part of a measurement.
    network.generation_config = GenerationConfig()  # type: ignore[no-untyped-call]
    return Weights(
        network=network,
        device=device,
        dtype=dtype,
        context=context_of(network.config),
        stop_tokens=frozenset([stops] if isinstance(stops, int) else stops or ()),
    )


def context_of(config: Any) -> int:
    """How many tokens a prompt and its reply may have together."""
    limits = (getattr(config.get_text_config(), field, None) for field in _CONTEXT_FIELDS)
    return next((limit for limit in limits if limit and limit > 0), _UNBOUNDED)


def _load_network(source: Source, dtype: str, *, lazily: bool = False) -> Any:
    if source.base:
        return _adapt(_load_network(source.base, dtype), source, dtype)
    folder = source.fetch_weights()
    kind = torch.float32 if dtype in ("mixed", "int8") else getattr(torch, dtype)
    with linear_weights_unread(folder) if lazily and kind == torch.float32 else nullcontext():
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            folder,
            dtype=kind,
            use_safetensors=True,
            use_kernels=False,  # By default, transformers fetches code from the Hub and runs it.
            trust_remote_code=source.trusted,
            output_loading_info=True,
        )
    network, report = loaded
    if missing := sorted(report["missing_keys"]):
        raise InputError(
            f"hf:{source.name} lacks {len(missing)} of its weights, such as {missing[0]}, "
            "and would answer at random. Use a complete text-generation model."
        )
    if lazily:
        leave_in_files(network, folder, kind)
    if lazily and kind == torch.float32:
        widen(network, embedding_by_rows=is_known(network))
    return network


def _adapt(network: Any, source: Source, dtype: str) -> Any:
    from peft import PeftConfig, get_peft_model

    folder = source.fetch_weights()
    config = PeftConfig.from_pretrained(str(folder))
    if config.is_prompt_learning or not (folder / "adapter_model.safetensors").exists():
        raise InputError(
            f"hf:{source.name} is not an adapter that changes weights, stored as "
            "adapter_model.safetensors. Use a LoRA adapter, or merge it into its base model."
        )
    config.inference_mode = True
    config.base_model_name_or_path = network.name_or_path
    adapted = get_peft_model(network, config)
    report = adapted.load_adapter(str(folder), "default", torch_device="cpu")
    if misfits := [*report.missing_keys, *report.unexpected_keys]:
        raise InputError(
            f"The adapter hf:{source.name} does not fit its base model at {misfits[0]}. "
            "Check base_model_name_or_path in its adapter_config.json."
        )
    # In 16 bits, merging would round a small update away.
    half = dtype in ("bfloat16", "float16")
    return adapted.get_base_model() if half else adapted.merge_and_unload()
