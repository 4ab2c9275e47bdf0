"""What each training process does. The first also makes the data and writes the record."""

import math
import shutil
import time
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from importlib.metadata import version
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

import torch
from accelerate import PartialState
from huggingface_hub import constants as hub

from peerscope.engine.outputs import write_whole
from peerscope.errors import InputError
from peerscope.models.local.quiet import quiet
from peerscope.report.numbers import count
from peerscope.report.terminal import TerminalProgress
from peerscope.training import folder as files
from peerscope.training import steps
from peerscope.training.card import model_card
from peerscope.training.fitting import Fitting
from peerscope.training.folder import Data, Record
from peerscope.training.memory import check_memory
from peerscope.training.methods.base import Method
from peerscope.training.ranks import is_first, processes
from peerscope.training.result import Workload
from peerscope.training.student import Student

_POLL = 0.2


def train_in_process(method: Method) -> None:
    options, folder = method.options, method.folder
    deadline = time.monotonic() + 60 * (options.max_minutes or math.inf)
    say = TerminalProgress(quiet=options.quiet or not is_first()).say
    # TRL would report each run to its makers. The variable of this name is read only on import.
    with quiet(), warnings.catch_warnings(), patch.object(hub, "HF_HUB_DISABLE_TELEMETRY", True):
        warnings.filterwarnings("ignore", module="peft")  # Advice on settings that it then fixes.
        student = Student(method.config, options)
        with files.locked(folder) if is_first() else nullcontext():
            record = _checked_record(method, student)
            if record.finished:
                say(f"{folder} is already trained with these settings.")
                return
            method.load()
            data = _prepare(method, student, record, say) if is_first() else _wait(folder, record)
            method.check_rows(data.rows)
            taken = Fitting(method, student, say, deadline).fit(data)
            if is_first():
                _finish(method, student, record, data, taken)
            PartialState().wait_for_everyone()


def estimate_workload(method: Method, data: Data, calls: int) -> Workload:
    """Check a run and count its work. Under Accelerate, memory is not estimated."""
    config, alone = method.config, not method.options.accelerate
    with quiet():
        student = Student(config, method.options)
        if alone:
            _checked_record(method, student)
        longest = _longest(method, student, data)
        memory = check_memory(method, student, longest) if alone else 0
    steps = method.steps(len(data.rows))
    usual = fmean(student.length(row, config.reply_tokens) for row in data.rows)
    taken = steps * method.sequences
    tokens = round(taken * usual) + sum(student.length(row, 0) for row in data.warm_up)
    return Workload(calls, steps + config.warm_up * bool(data.warm_up), tokens, memory)


def _longest(method: Method, student: Student, data: Data) -> int:
    student.check_reply_room(data.warm_up, method.config.reply_tokens)
    return student.longest([*data.rows, *data.warm_up], method.config.reply_tokens)


def _checked_record(method: Method, student: Student) -> Record:
    """The run's record, once the run is known to suit its folder and this machine."""
    record = Record(
        config=method.config.model_dump(mode="json"),
        base=student.source.identity,
        inputs=method.materials.digest,
        grounds=method.materials.grounds,
        versions={name: version(name) for name in ("peerscope", "trl", "peft", "transformers")},
    )
    files.check_same_run(method.folder, record)
    if (stored := files.read_record(method.folder)) and stored.finished:
        return stored
    if method.sequences % processes():
        raise InputError(
            f"A step's {method.sequences} sequences cannot be shared evenly among "
            f"{processes()} processes. Change --batch-size."
        )
    if student.device.type == "cuda" and processes() == 1 < torch.cuda.device_count():
        raise InputError(
            "Several GPUs are visible to one process. Use them all with --accelerate FILE, or "
            "choose one with CUDA_VISIBLE_DEVICES."
        )
    check_memory(method, student)
    return record


def _prepare(method: Method, student: Student, record: Record, say: Callable[[str], None]) -> Data:
    config, folder = method.config, method.folder
    data = files.read_data(folder) if files.has_progress(folder) else None
    if data is None:
        (folder / files.DATA).unlink(missing_ok=True)
        files.write_record(folder, record)
        data = method.make_data()
    longest = _longest(method, student, data)
    check_memory(method, student, longest)
    write_whole(folder / files.DATA, data.model_dump_json(exclude_defaults=True))
    say(f"{config.recipe}: {count(len(data.rows), 'row')} of up to {longest:,} tokens.")
    for warning in data.warnings:
        say(f"Warning: {warning}")
    return data


def _wait(folder: Path, record: Record) -> Data:
    """Wait for the first process's data. An earlier command's is used only if it matches."""
    while True:
        stored = files.read_record(folder)
        if stored and not files.conflicts(stored, record) and (data := files.read_data(folder)):
            return data
        time.sleep(_POLL)


def _finish(
    method: Method, student: Student, record: Record, data: Data, taken: list[steps.Step]
) -> None:
    outcome = {
        "finished": True,
        "rows": len(data.rows),
        "warnings": (*data.warnings, *steps.warnings(taken)),
        "steps": tuple(taken),
    }
    record = record.model_copy(update=outcome)
    card = model_card(method, record, student.adjust(method.profile), student.base.repo)
    write_whole(method.folder / "README.md", card)
    files.write_record(method.folder, record)
    shutil.rmtree(method.folder / files.CHECKPOINTS)
