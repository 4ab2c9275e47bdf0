"""Run a model as replicas on a Ray cluster: start them, send them requests, replace lost ones."""

import asyncio
import logging
import socket
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import ray
from ray.exceptions import RayError, RayTaskError

from peerscope.errors import InputError, PeerscopeError, RunStopped, first_line
from peerscope.models.base import ModelSettings, Reply, Request
from peerscope.models.local.model import CONCURRENCY, LocalModel
from peerscope.models.local.routing import Router
from peerscope.models.retry import RESUME

_log = logging.getLogger("peerscope")

RESTARTS = 3
"""For each replica. A request that kills every worker it reaches must not do so for ever."""
_STRAGGLER_SECONDS = 30.0

# The replicas reserve the whole cluster, so the models of one run share them.
_clusters: dict[asyncio.AbstractEventLoop, "Cluster"] = {}


class ClusterModel:
    """A model on Ray. It has the local model's identity, so either resumes the other's run."""

    def __init__(self, name: str, settings: ModelSettings, address: str) -> None:
        _host_and_port(address)
        if settings.device not in ("auto", "cpu", "cuda"):
            raise InputError(
                f"--device {settings.device} cannot be used with --ray, which assigns devices. "
                "Use auto, cpu or cuda."
            )
        # This machine only reads the model's description, and need not have a GPU.
        here = LocalModel(name, replace(settings, device=settings.device.replace("cuda", "auto")))
        self.identity, self.profile = here.identity, here.profile
        self.capabilities = replace(here.capabilities, concurrency=4 * CONCURRENCY)
        source = here.source
        self._name = f"{source.repo}@{source.version}" if source.repo else str(source.folder)
        self._settings, self._address = replace(settings, dtype=here.dtype), address

    async def generate(self, request: Request) -> Reply:
        if (loop := asyncio.get_running_loop()) not in _clusters:
            _clusters[loop] = Cluster(self._address, self._settings)
        return await _clusters[loop].answer(self._name, self._settings, self.identity, request)

    score = generate  # The request says which it is.

    async def close(self) -> None:
        """Stop the replicas. A run closes all its models together."""
        if cluster := _clusters.pop(asyncio.get_running_loop(), None):
            await cluster.close()


class Replica:
    """A Ray actor. It holds a device, and on it a copy of each model that the run uses."""

    def __init__(self) -> None:
        self._models: dict[str, LocalModel] = {}

    async def ready(self) -> None:
        """Returns once Ray has found room for the actor."""

    async def answer(
        self, name: str, settings: ModelSettings, identity: str, request: Request
    ) -> Reply:
        if identity not in self._models:
            remedy = "Every node needs the same files at the same path, or access to the hub."
            try:
                self._models[identity] = LocalModel(name, settings)
            except PeerscopeError as error:
                raise type(error)(f"On a Ray worker: {error} {remedy}") from None
        if (model := self._models[identity]).identity != identity:
            raise InputError(
                f"A Ray worker has another version of hf:{name}. Give every node the same files."
            )
        return await model.generate(request)


class Cluster:
    """One replica for each GPU, or for each node if no GPU is to be used."""

    def __init__(self, address: str, settings: ModelSettings) -> None:
        self._timeout = settings.timeout
        self._router = Router()
        self._actors: dict[Any, tuple[dict[str, float], int]] = {}
        """Each starting or running actor's resources, and how often it may yet be replaced."""
        self._starting: list[asyncio.Task[None]] = []
        self._changed = asyncio.Event()
        self._failure = "no worker had room for it"
        self._connects = not ray.is_initialized()
        self._started = asyncio.ensure_future(self._start(address, settings.device))

    async def answer(
        self, name: str, settings: ModelSettings, identity: str, request: Request
    ) -> Reply:
        await asyncio.shield(self._started)
        while True:
            await self._wait_for_a_replica()
            with self._router.route(identity, request) as actor:
                try:
                    reply: Reply = await actor.answer.remote(name, settings, identity, request)
                    return reply
                except RayError as error:
                    self._replace(actor, error)

    async def close(self) -> None:
        for task in (self._started, *self._starting):
            task.cancel()
        for actor in list(self._actors):
            self._retire(actor, "the model was closed")
        if self._connects and ray.is_initialized():
            await asyncio.to_thread(ray.shutdown)

    async def _start(self, address: str, device: str) -> None:
        if self._connects:
            await asyncio.to_thread(_connect, address)
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
        for resources in plan_replicas(nodes, device):
            self._launch(resources, RESTARTS)
        await self._wait_for_a_replica()
        # Otherwise the first replica to start would be sent every waiting request.
        await asyncio.wait(self._starting, timeout=_STRAGGLER_SECONDS)

    def _launch(self, resources: dict[str, float], restarts: int) -> None:
        actor_class: Any = ray.remote(Replica)
        actor = actor_class.options(max_concurrency=CONCURRENCY, **resources).remote()
        self._actors[actor] = (resources, restarts)
        self._starting.append(asyncio.create_task(self._enlist(actor)))

    async def _enlist(self, actor: Any) -> None:
        try:
            await actor.ready.remote()
        except RayError as error:
            self._replace(actor, error)
        else:
            self._router.add(actor)
            self._changed.set()

    def _replace(self, actor: Any, error: RayError) -> None:
        """Start another actor for one that failed, unless the fault is the request's."""
        cause = error.cause if isinstance(error, RayTaskError) else error
        if isinstance(cause, PeerscopeError):
            raise cause from None
        if actor in self._actors:
            resources, restarts = self._actors[actor]
            _log.info("Lost a Ray worker: %s", first_line(cause))
            self._retire(actor, first_line(cause))
            if restarts:
                self._launch(resources, restarts - 1)

    def _retire(self, actor: Any, cause: str) -> None:
        del self._actors[actor]
        self._router.remove(actor)
        self._failure = cause
        self._changed.set()
        ray.kill(actor)

    async def _wait_for_a_replica(self) -> None:
        with suppress(TimeoutError):
            while self._actors and not self._router:
                self._changed.clear()
                await asyncio.wait_for(self._changed.wait(), self._timeout)
        if not self._router:
            raise RunStopped(
                f"No replica of the model is running on the Ray cluster: {self._failure}. Check "
                "that `ray status` shows free nodes, each with Peerscope and its ray extra "
                f"installed. {RESUME}"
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


def _host_and_port(address: str) -> tuple[str, int] | None:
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
        if place := _host_and_port(address):
            socket.create_connection(place, timeout=10).close()
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except Exception as error:
        raise RunStopped(
            f"The Ray cluster at {address} cannot be joined: {first_line(error)}. "
            "Start one with `ray start --head`, and give the address that it prints."
        ) from None
