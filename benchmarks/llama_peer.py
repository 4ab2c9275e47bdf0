"""llama.cpp at its best on a study's prompts, through its C API, so that no server slows it.

It gets the prompts tokenised and in sorted order. Its prompt cache then computes each distinct
prefix once, as Peerscope does, which a server that gets them in any order cannot.
"""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import llama_cpp as ll
import numpy as np
import torch
from local_common import timed
from scipy.special import log_softmax

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.to_gguf import convert

Prompts = list[list[int]]

_BATCH = 2048
_SILENCE = ll.llama_log_callback(lambda *_: None)


class LlamaCpp:
    """`float32` has float32 keys and values too. `bfloat16` keeps llama.cpp's usual float16."""

    def __init__(self, name: str, dtype: str, folder: Path) -> None:
        ll.llama_log_set(_SILENCE, ctypes.c_void_p(0))
        ll.llama_backend_init()
        self._cache_type = ll.GGML_TYPE_F32 if dtype == "float32" else ll.GGML_TYPE_F16
        if not (file := folder / f"{Path(name).name}-{dtype}.gguf").exists():
            convert(name, partial := f"{file}.partial", dtype)
            Path(partial).rename(file)
        self._model = ll.llama_model_load_from_file(bytes(file), ll.llama_model_default_params())
        self._vocab = ll.llama_model_get_vocab(self._model)
        self._batch = ll.llama_batch_init(_BATCH, 0, 1)

    def scores(self, prompts: Prompts, options: Prompts, flash: bool) -> tuple[float, list]:
        """The seconds taken, and the log probability of each prompt's one-token options."""
        found = {}
        with self._context(prompts, 1, 0, flash):

            def work() -> None:
                for index, _ in self._prefill(prompts, 1):
                    logits = ll.llama_get_logits_ith(self._ctx, -1)
                    row = np.ctypeslib.as_array(logits, [ll.llama_vocab_n_tokens(self._vocab)])
                    found[index] = log_softmax(row)[options[index]]

            return timed(work)[0], [found[index] for index in range(len(prompts))]

    def samples(
        self, prompts: Prompts, batches: list[int], length: int, flash: bool
    ) -> list[float]:
        """The seconds to write `length` tokens after each of the first so many prompts."""
        sampler = ll.llama_sampler_chain_init(ll.llama_sampler_chain_default_params())
        ll.llama_sampler_chain_add(sampler, ll.llama_sampler_init_temp(0.7))
        ll.llama_sampler_chain_add(sampler, ll.llama_sampler_init_dist(0))

        def write(seats: list[tuple[int, int]]) -> None:
            rows = [(prompts[index][-1], len(prompts[index]) - 1, slot) for index, slot in seats]
            for _, position, slot in rows:
                ll.llama_memory_seq_rm(ll.llama_get_memory(self._ctx), slot, position, -1)
            for _ in range(length):
                self._decode(rows, read=len(rows))
                rows = [
                    (ll.llama_sampler_sample(sampler, self._ctx, row), position + 1, slot)
                    for row, (_, position, slot) in enumerate(rows)
                ]

        seconds = {}
        with self._context(prompts, len(prompts), length, flash):
            seats = sorted(self._prefill(prompts, len(prompts)))
            for batch in sorted(batches, reverse=True):
                for _, slot in seats[batch:]:  # Its attention would visit their keys too.
                    ll.llama_memory_seq_rm(ll.llama_get_memory(self._ctx), slot, 0, -1)
                seconds[batch] = timed(write, sorted(seats[:batch], key=lambda seat: seat[1]))[0]
        return [seconds[batch] for batch in batches]

    @contextmanager
    def _context(self, prompts: Prompts, slots: int, reply: int, flash: bool) -> Iterator[None]:
        settings = ll.llama_context_default_params()
        settings.n_ctx, settings.n_batch = (max(map(len, prompts)) + reply) * slots, _BATCH
        settings.n_seq_max, settings.kv_unified = slots, True
        settings.n_threads = settings.n_threads_batch = torch.get_num_threads()
        settings.type_k = settings.type_v = self._cache_type
        settings.flash_attn_type = int(flash)
        self._ctx = ll.llama_init_from_model(self._model, settings)
        self._decode([(1, 0, 0), (2, 1, 0)], read=1)  # Pages the weights in.
        yield
        ll.llama_free(self._ctx)

    def _prefill(self, prompts: Prompts, slots: int) -> Iterator[tuple[int, int]]:
        """Compute what each prompt does not share with the last, and give its index and slot."""
        memory, last = ll.llama_get_memory(self._ctx), []
        for turn, index in enumerate(sorted(range(len(prompts)), key=prompts.__getitem__)):
            prompt, slot = prompts[index], turn % slots
            shared = len(os.path.commonprefix([last, prompt[:-1]]))  # noqa: RUF071
            ll.llama_memory_seq_rm(memory, slot, shared if slots == 1 else 0, -1)
            if slots > 1 and shared:
                ll.llama_memory_seq_cp(memory, (turn - 1) % slots, slot, 0, shared)
            rows = [(prompt[place], place, slot) for place in range(shared, len(prompt))]
            for start in range(0, len(rows), _BATCH):
                self._decode(rows[start : start + _BATCH], read=1)
            last = prompt
            yield index, slot

    def _decode(self, rows: list[tuple[int, int, int]], *, read: int) -> None:
        """Each row is a token, its position and its slot. The last `read` get logits."""
        batch = self._batch
        batch.n_tokens = len(rows)
        for row, (token, position, slot) in enumerate(rows):
            batch.token[row], batch.pos[row], batch.seq_id[row][0] = token, position, slot
            batch.n_seq_id[row], batch.logits[row] = 1, row >= len(rows) - read
        if status := ll.llama_decode(self._ctx, batch):
            raise RuntimeError(f"llama_decode returned {status}")
