"""The threads that run an engine and tokenise for it, so that the event loop stays free."""

import atexit
import gc
import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue

import torch

from peerscope.errors import PeerscopeError, RunStopped, first_line
from peerscope.models.base import Reply, Request
from peerscope.models.local.engine import Call, Engine
from peerscope.models.local.graphs import capturing
from peerscope.models.local.jobs import Job, settle
from peerscope.models.local.memory import return_freed_memory
from peerscope.models.local.quiet import quiet

_GATHER_SECONDS = 0.003
_HANDFUL = 128
"""Requests are tokenised this many at a time, so that passes start before the rest are ready."""
_STOP_SECONDS = 5.0


class Worker:
    """Loads an engine, then answers requests until it is stopped or the engine fails."""

    def __init__(self, load: Callable[[], Engine]) -> None:
        self._load = load
        self._inbox: SimpleQueue[Call | None] = SimpleQueue()
        self._ready: SimpleQueue[list[Job]] = SimpleQueue()
        self._unanswered: set[Future[Reply]] = set()
        self._stopped_by: BaseException | None = None
        self._network: weakref.ref[torch.nn.Module] | None = None
        self._tokeniser: threading.Thread | None = None
        # A daemon, so that Ctrl-C need not wait for a download.
        self._thread = threading.Thread(target=self._run, name="peerscope-local", daemon=True)
        self._thread.start()
        atexit.register(self.stop)

    def submit(self, request: Request) -> Future[Reply]:
        future: Future[Reply] = Future()
        self._unanswered.add(future)
        future.add_done_callback(self._unanswered.discard)
        self._inbox.put((request, future))
        # Checked last, so that either this or `_fail_all` sees the other's write.
        if self._stopped_by:
            settle(future, self._stopped_by)
        return future

    def stop(self) -> None:
        """Fail what is unanswered, and wait a short while for the weights to be freed."""
        atexit.unregister(self.stop)
        self._fail_all(
            RunStopped("The model was closed before it answered. Run the command again.")
        )
        self._thread.join(_STOP_SECONDS)

    def _fail_all(self, reason: BaseException) -> None:
        self._stopped_by = self._stopped_by or reason
        for future in self._unanswered.copy():
            settle(future, self._stopped_by)
        self._inbox.put(None)  # These wake the threads.
        self._ready.put([])

    def _run(self) -> None:
        try:
            self._serve()
        except Exception as error:
            self._fail_all(_explain(error))
        if self._tokeniser:
            self._tokeniser.join()
        # A full collection is slow, and needed only where a reference cycle holds the weights.
        if self._network is None or self._network() is not None:
            gc.collect()
        with capturing:
            torch.cuda.empty_cache()
        return_freed_memory()

    def _serve(self) -> None:
        with quiet():
            engine = self._load()
        self._network = weakref.ref(engine.weights.network)
        # A large model's pass takes many seconds on a CPU, too long to wait after Ctrl-C.
        for module in engine.weights.network.modules():
            if isinstance(module, torch.nn.ModuleList):
                for layer in module:
                    layer.register_forward_pre_hook(self._leave_if_stopped)
        self._tokeniser = threading.Thread(target=self._tokenise, args=[engine], daemon=True)
        self._tokeniser.start()
        with torch.inference_mode():
            while not self._stopped_by:
                # Later requests wait for the present wave to start, and so gather into the next.
                if not engine.backlog:
                    waves = range(max(self._ready.qsize(), not engine.busy))
                    engine.add([job for _ in waves for job in self._ready.get()])
                engine.step()

    def _tokenise(self, engine: Engine) -> None:
        try:
            while not self._stopped_by:
                calls = self._collect()
                # In order of their text, requests with a shared prefix are in the same handful.
                calls.sort(key=lambda call: [turn.content for turn in call[0].messages])
                for start in range(0, len(calls), _HANDFUL):
                    self._ready.put(engine.prepare(calls[start : start + _HANDFUL]))
        except Exception as error:
            self._fail_all(_explain(error))

    def _leave_if_stopped(self, *_: object) -> None:
        if self._stopped_by:
            raise InterruptedError

    def _collect(self) -> list[Call]:
        """Wait for a request, and then for a pause in their coming."""
        calls, count = [self._inbox.get()], -1
        while count < (count := self._inbox.qsize()):
            time.sleep(_GATHER_SECONDS)
        calls += [self._inbox.get() for _ in range(self._inbox.qsize())]
        return [call for call in calls if call]


def _explain(error: Exception) -> Exception:
    """A new error, since the traceback of the old one would keep the weights in memory."""
    if isinstance(error, PeerscopeError):
        return type(error)(str(error))
    if isinstance(error, MemoryError | torch.OutOfMemoryError) or "allocate memory" in str(error):
        return RunStopped(
            "The model ran out of memory. Close other programs that use the device, "
            "or use --dtype bfloat16 or a smaller model."
        )
    return RunStopped(
        f"The model failed with {type(error).__name__}: {first_line(error)}. "
        "Try --device cpu --dtype float32, or serve the model and use openai:NAME@URL."
    )
