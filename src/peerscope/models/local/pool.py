"""The replicas on a Ray cluster: starts them, sends them requests and replaces lost ones."""

import asyncio
import logging
import socket
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import ray
from ray.exceptions import RayError, RayTaskError

from peerscope.errors import InputError, PeerscopeError, RunStopped, first_line
from peerscope.models.base import Model, ModelSettings, Reply, Request
from peerscope.models.local.model import CONCURRENCY, LocalModel
from peerscope.models.local.routing import Router

_log = logging.getLogger("peerscope")

RESTARTS = 3
"""For each replica. A request that kills every worker it reaches must not do so for ever."""
_STRAGGLER_SECONDS = 30.0


@dataclass(frozen=True, slots=True)
class Wanted:
    """Exactly which model a replica is to run."""

    name: str
    settings: ModelSettings
    identity: str


class Replica:
    """A Ray actor. It holds a device, and on it a copy of each model that the run uses."""

    def __init__(self) -> None:
        self._models: dict[str, LocalModel | PeerscopeError] = {}

    async def ready(self) -> None:
        """Returns once Ray has found room for the actor."""

    async def answer(self, wanted: Wanted, request: Request) -> Reply | PeerscopeError:
        """Errors are returned, since Ray would wrap a raised one in a traceback."""
        if wanted.identity not in self._models:
            self._models[wanted.identity] = _open(wanted)
        model = self._models[wanted.identity]
        if isinstance(model, PeerscopeError):
            return model
        try:
            return await (model.score if request.kind == "score" else model.generate)(request)
        except PeerscopeError as error:
            return error

    async def release(self, identity: str) -> None:
        model = self._models.pop(identity, None)
        if isinstance(model, LocalModel):
            await model.close()


def _open(wanted: Wanted) -> LocalModel | PeerscopeError:
    remedy = "Every node needs the same files at the same path, or access to the hub."
    try:
        model = LocalModel(wanted.name, wanted.settings)
    except PeerscopeError as error:
        return type(error)(f"On a Ray worker: {error} {remedy}")
    if model.identity != wanted.identity:
        return InputError(f"A Ray worker has another version of hf:{wanted.name}. {remedy}")
    return model


class Pool:
    """One replica for each GPU, or for each node if no GPU is to be used."""

    def __init__(self, address: str, device: str, timeout: float) -> None:
        self.users: set[Model] = set()
        self._address, self._device, self._timeout = address, device, timeout
        self._router: Router[Any] = Router()
        self._actors: dict[Any, tuple[dict[str, float], int]] = {}
        """Each starting or running actor's resources, and how often it may yet be replaced."""
        self._tasks: set[asyncio.Task[None]] = set()
        self._changed = asyncio.Event()
        self._failure = "no worker had room for it"
        self._connected_here = False
        self._started = asyncio.ensure_future(self._start())

    async def answer(self, wanted: Wanted, request: Request) -> Reply:
        await asyncio.shield(self._started)
        while True:
            while not self._router:
                await self._wait_for_change()
            with self._router.route(wanted.identity, request) as actor:
                try:
                    outcome: Reply | PeerscopeError = await actor.answer.remote(wanted, request)
                except RayError as error:
                    self._lost(actor, error)
                    continue
            if isinstance(outcome, PeerscopeError):
                raise outcome
            return outcome

    def release(self, identity: str) -> None:
        for actor in self._actors:
            actor.release.remote(identity)

    async def close(self) -> None:
        for task in (self._started, *self._tasks):
            task.cancel()
        for actor in list(self._actors):
            self._retire(actor, "the model was closed")
        if self._connected_here and ray.is_initialized():
            await asyncio.to_thread(ray.shutdown)

    async def _start(self) -> None:
        if not ray.is_initialized():
            self._connected_here = True
            await asyncio.to_thread(_connect, self._address)
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
        for resources in plan_replicas(nodes, self._device):
            self._launch(resources, RESTARTS)
        while not self._router:
            await self._wait_for_change()
        if self._tasks:
            # Otherwise the first replica to start would be sent every waiting request.
            await asyncio.wait(self._tasks, timeout=_STRAGGLER_SECONDS)

    def _launch(self, resources: dict[str, float], restarts: int) -> None:
        actor_class: Any = ray.remote(Replica)
        actor = actor_class.options(max_concurrency=CONCURRENCY, **resources).remote()
        self._actors[actor] = (resources, restarts)
        task = asyncio.create_task(self._enlist(actor))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _enlist(self, actor: Any) -> None:
        try:
            await actor.ready.remote()
        except RayError as error:
            self._lost(actor, error)
        else:
            self._router.add(actor)
            self._changed.set()

    def _lost(self, actor: Any, error: RayError) -> None:
        if actor not in self._actors:
            return
        resources, restarts = self._actors[actor]
        cause = first_line(error.cause if isinstance(error, RayTaskError) else error)
        _log.info("Lost a Ray worker: %s", cause)
        self._retire(actor, cause)
        if restarts:
            self._launch(resources, restarts - 1)

    def _retire(self, actor: Any, cause: str) -> None:
        del self._actors[actor]
        self._router.remove(actor)
        self._failure = cause
        self._changed.set()
        ray.kill(actor)

    async def _wait_for_change(self) -> None:
        if self._actors:
            self._changed.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), self._timeout)
                return
        raise RunStopped(
            f"No replica of the model is running on the Ray cluster: {self._failure}. Check that "
            "`ray status` shows free nodes, each with Peerscope and its ray extra installed. "
            "Finished calls are kept: the same command resumes the run."
        )


def plan_replicas(nodes: list[dict[str, float]], device: str) -> list[dict[str, float]]:
    """What each replica reserves, given each node's resources."""
    gpus = sum(int(node.get("GPU", 0)) for node in nodes)
    if device == "cuda" or (gpus and device == "auto"):
        plan: list[dict[str, float]] = [{"num_gpus": 1, "num_cpus": 0}] * gpus
    else:
        # Largest first, or a small replica could take the only node that fits a large one.
        cpus = sorted((node["CPU"] for node in nodes if node.get("CPU")), reverse=True)
        plan = [{"num_cpus": count} for count in cpus]
    if not plan:
        raise InputError(
            f"The Ray cluster has no node for --device {device}. Check `ray status`, and add one."
        )
    return plan


def check_address(address: str) -> tuple[str, int] | None:
    """The host and port, or None for `auto`."""
    if address == "auto":
        return None
    with suppress(ValueError):
        parts = urlsplit(f"//{address}")
        if parts.netloc == address and parts.hostname and parts.port:
            return parts.hostname, parts.port
    raise InputError(f"--ray {address} is not an address. Use auto or HOST:PORT.")


def _connect(address: str) -> None:
    try:
        # Ray itself would keep trying a dead address for many minutes.
        if place := check_address(address):
            socket.create_connection(place, timeout=10).close()
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except Exception as error:
        raise RunStopped(
            f"The Ray cluster at {address} cannot be joined: {first_line(error)}. "
            "Start one with `ray start --head`, and give the address that it prints."
        ) from None
