"""The three ways to run an app on a case: as a command, in a worker, or as a service."""

import asyncio
import json
import os
import re
import secrets
import shlex
import signal
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

import aiohttp

from peerscope.errors import InputError, RunStopped, first_line
from peerscope.models.sources import hashes_of, own_modules
from peerscope.redaction import redact
from peerscope.seeds import digest
from peerscope.studies.app.cases import InputCase
from peerscope.studies.app.config import AppConfig

_LONGEST_OUTPUT = 1 << 20
_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".go", ".jar")
_RUNS_CODE = re.compile(r"-[a-z]?c|-e|--eval|/c|-command", re.IGNORECASE)
_SLOT = re.compile(r"(?:-[\w-]+=)?\{(\w+)\}")


class AppOutput(NamedTuple):
    text: str
    error: str | None = None
    """What it said as it crashed."""


class Launcher:
    """Runs one case at a time. If `run` is cancelled, the app is stopped."""

    def __init__(self, config: AppConfig, environment: Mapping[str, str]) -> None:
        self._config, self._environment = config, {**os.environ, **environment}

    async def run(self, case: InputCase, traceparent: str) -> AppOutput:
        return await _run(filled(self._config.command, case), case.task, self._environment)

    async def close(self) -> None:
        """Stop whatever is kept from one case to the next."""


class Worker(Launcher):
    _process: Process | None = None

    async def run(self, case: InputCase, traceparent: str) -> AppOutput:
        if self._process is None:
            self._log = TemporaryFile()  # noqa: SIM115
            command = [sys.executable, "-P", "-m", f"{__package__}.worker", self._config.worker]
            streams = {"stdin": PIPE, "stdout": PIPE, "stderr": self._log, "limit": 1 << 30}
            self._process = await _start(command, env=self._environment, **streams)
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        line = b""
        try:
            self._process.stdin.write(json.dumps(case.fields).encode() + b"\n")
            line = await self._process.stdout.readline()
            return AppOutput(*json.loads(line)) if line else AppOutput("", _tail(self._log))
        finally:
            if not line:
                await self.close()

    async def close(self) -> None:
        if process := self._process:
            self._process = None
            self._log.close()
            await _kill(process)


class Service(Launcher):
    async def run(self, case: InputCase, traceparent: str) -> AppOutput:
        url = str(self._config.url)
        try:
            async with aiohttp.request(
                "POST",
                url,
                json=case.fields,
                headers={"traceparent": traceparent},
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(),
            ) as response:
                text = await response.text(errors="replace")
        except (aiohttp.ServerDisconnectedError, aiohttp.ClientPayloadError) as error:
            return AppOutput("", first_line(error))
        except aiohttp.ClientError as error:
            fault = redact(f"Cannot reach {url}: {first_line(error)}")
            raise RunStopped(f"{fault}. Start the service, then run the command again.") from error
        status = response.status
        return AppOutput(text) if status < 300 else AppOutput("", f"HTTP {status}: {text}")


def service_address(listen: str | None) -> tuple[int, str]:
    """The gateway's port and secret, which a service must be told before it starts."""
    if found := re.fullmatch(r"http://127\.0\.0\.1:(\d{1,5})/([\w-]{16,})/?", listen or ""):
        return int(found[1]), found[2]
    example = f"http://127.0.0.1:8377/{secrets.token_hex(12)}"
    raise InputError(
        f"--url needs an address for the gateway, such as --listen {example}. Its secret has at "
        "least 16 letters or digits. Add --check to see the variables to start the service with."
    )


def filled(command: Sequence[str], case: InputCase) -> list[str]:
    """The command with each `{column}` filled in once, so that case text is never read again."""
    columns = re.compile("|".join(re.escape(f"{{{name}}}") for name in case.fields))
    for before, word in zip([None, *command], command, strict=False):
        is_code = before is None or (_RUNS_CODE.fullmatch(before) and not columns.fullmatch(word))
        if is_code and (found := columns.search(word)):
            raise InputError(
                f"{found[0]} in {word!r} would run a case's text as code. Write each argument, "
                f"and {found[0]}, as a word of its own, or read the task from standard input."
            )
        if not is_code and (slot := _SLOT.fullmatch(word)) and slot[1] not in case.fields:
            raise InputError(f"{word} names no column that the app may see: {[*case.fields]}.")
    return [columns.sub(lambda found: case.fields[found[0][1:-1]], word) for word in command]


async def reset(command: str, timeout: float) -> None:
    try:
        fault = (await asyncio.wait_for(_run(shlex.split(command), "", os.environ), timeout)).error
    except TimeoutError:
        fault = f"it took more than --timeout {timeout:g}"
    except ValueError as error:
        fault = str(error)
    if fault is not None:
        raise InputError(redact(f"--reset failed, so no further trial was run: {fault[-600:]}"))


def source_digest(config: AppConfig) -> str:
    """A hash of the scripts that start the app, and of the user's own modules that they import."""
    place = (config.worker or "").removeprefix("py:").rpartition(":")[0]
    files: dict[str, Path] = {}
    for word in filter(None, [*config.command, place]):
        module = word.replace(".", "/")
        for name in (word, f"{module}.py", f"{module}/__main__.py"):
            if name.endswith(_SCRIPTS) and os.path.isfile(name):  # noqa: PTH113
                files[name] = file = Path(name).resolve()
                for root in (file.parent, Path.cwd()) if file.suffix == ".py" else ():
                    files |= {str(p): p for p in own_modules(file.stem, file, root).values()}
    return digest(sorted(hashes_of(files).values()))


async def _run(command: Sequence[str], task: str, environment: Mapping[str, str]) -> AppOutput:
    """Run a command. Its streams are files, since a stray child would hold a pipe open."""
    with TemporaryFile() as given, TemporaryFile() as output, TemporaryFile() as log:
        given.write(task.encode(errors="replace"))
        given.seek(0)
        app = await _start(command, stdin=given, stdout=output, stderr=log, env=environment)
        try:
            code = await app.wait()
        finally:
            await _kill(app)
        return AppOutput(_tail(output), f"{_tail(log)}\n(exit code {code})" if code else None)


async def _start(command: Sequence[Any], **streams: Any) -> Process:
    try:
        return await asyncio.create_subprocess_exec(*command, start_new_session=True, **streams)
    except OSError as error:
        raise InputError(
            f"Cannot start {command[0]!r}: {error.strerror}. There is no shell, so give the "
            "program and each argument as a word of its own, and any NAME=VALUE after `env`."
        ) from error


async def _kill(process: Process) -> None:
    """End a process, with the children that it left in its group."""
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
    await process.wait()


def _tail(file: IO[bytes]) -> str:
    file.seek(max(file.seek(0, os.SEEK_END) - _LONGEST_OUTPUT, 0))
    return file.read().decode(errors="replace")
