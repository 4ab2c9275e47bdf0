"""A training run's folder, which becomes the trained model."""

import json
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from peerscope.engine.identity import changes
from peerscope.engine.outputs import write_whole
from peerscope.errors import InputError
from peerscope.runs import folder as runs
from peerscope.training.config import TrainConfig
from peerscope.training.rows import TrainRow
from peerscope.training.steps import Step

FORMAT = 1
RECORD = "training.json"
DATA = "data.json"
BELIEFS = "beliefs"
CHECKPOINTS = "checkpoints"
WARM_UP = "warm-up"
_LOCK = "train.lock"
M = TypeVar("M", bound=BaseModel)


class Record(BaseModel):
    """What a folder's model is trained from, and, once it is finished, how that went."""

    model_config = ConfigDict(frozen=True)

    format: int = Field(FORMAT, le=FORMAT)
    config: dict[str, Any]
    base: str
    """The identity of the weights that training starts from."""
    inputs: str
    """A digest of the questions, templates and reward functions."""
    grounds: str | None = None
    """A digest of the evidence that peers may cite. None where it was not recorded."""
    versions: dict[str, str] = {}
    finished: bool = False
    rows: int = 0
    warnings: tuple[str, ...] = ()
    steps: tuple[Step, ...] = ()


class Data(BaseModel):
    """The rows, kept so that every process and every resumed run trains on the same ones."""

    model_config = ConfigDict(frozen=True)

    rows: tuple[TrainRow, ...]
    warm_up: tuple[TrainRow, ...]
    seen: tuple[str, ...]
    """The text of every question that may be in a row, in its history too."""
    warnings: tuple[str, ...]


def read_record(folder: Path) -> Record | None:
    return _read(Record, folder / RECORD, "Upgrade Peerscope, or choose another --out.")


def write_record(folder: Path, record: Record) -> None:
    write_whole(folder / RECORD, record.model_dump_json(indent=1))


def read_data(folder: Path) -> Data | None:
    return _read(Data, folder / DATA, "Delete it, and run `train` again.")


def _read(kind: type[M], path: Path, remedy: str) -> M | None:
    try:
        return kind.model_validate_json(path.read_bytes()) if path.is_file() else None
    except ValidationError:
        raise InputError(f"{path} is damaged, or is of a later format. {remedy}") from None


def conflicts(old: Record, new: Record) -> list[str]:
    """What differs between two records. It is empty if they are of one run."""
    if settings := changes(TrainConfig, old.config, new.config):
        return [
            f"{name.replace('_', '-')} was {was!r} and is now {now!r}"
            for name, (was, now) in settings.items()
        ]
    if old.base != new.base:
        return ["the base model's weights have changed"]
    if old.inputs != new.inputs or old.grounds not in (None, new.grounds):
        return ["the questions, templates or reward functions have changed"]
    return []


def check_same_run(folder: Path, new: Record) -> None:
    """Refuse settings other than those of the folder, once it has a checkpoint."""
    old = read_record(folder)
    if old and has_progress(folder) and (found := conflicts(old, new)):
        raise InputError(
            f"{folder} holds a training run with other settings: {'; '.join(found)}. "
            "Use the same settings to resume it, or choose another --out."
        )


def has_progress(folder: Path) -> bool:
    """Whether any weights have been trained in the folder."""
    record = read_record(folder)
    saved = any((folder / CHECKPOINTS).glob("*/checkpoint-*")) or (folder / WARM_UP).exists()
    return saved or bool(record and record.finished)


def locked(folder: Path) -> AbstractContextManager[None]:
    return runs.locked(folder / _LOCK, _refuse_foreign_files)


def _refuse_foreign_files(folder: Path) -> None:
    others = {path.name for path in folder.iterdir()} - {_LOCK, BELIEFS, f"{RECORD}.partial"}
    if others and RECORD not in others:
        raise InputError(
            f"{folder} holds {min(others)} and is not a training run. Choose an empty --out."
        )


def last_checkpoint(checkpoints: Path) -> Path | None:
    """The newest whole checkpoint. The trainer writes its state last."""
    whole = {}
    for state in checkpoints.glob("checkpoint-*/trainer_state.json"):
        try:
            whole[json.loads(state.read_bytes())["global_step"]] = state.parent
        except ValueError:
            continue
    return whole[max(whole)] if whole else None
