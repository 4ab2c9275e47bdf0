"""Start a training run or an export. Nothing here needs PyTorch."""

import json
import subprocess
import sys
from pathlib import Path

import polars as pl

from peerscope.engine.identity import identity
from peerscope.engine.outputs import write_whole
from peerscope.errors import InputError, PeerscopeError, RunStopped, require_extra
from peerscope.models.functions import LiveFunction
from peerscope.models.specs import short_name
from peerscope.redaction import redact
from peerscope.report.terminal import show
from peerscope.runs.folder import default_folder
from peerscope.seeds import digest
from peerscope.training import folder as files
from peerscope.training.beliefs import placeholder_beliefs
from peerscope.training.config import TrainConfig, TrainOptions
from peerscope.training.materials import TrainInputs, read_materials
from peerscope.training.methods import method_of
from peerscope.training.methods.base import Method
from peerscope.training.result import Trained, Workload


def train(config: TrainConfig, options: TrainOptions) -> Trained:
    method = _method(config, options)
    folder = method.folder
    if options.export:
        return _export(method, options.export)
    if options.accelerate:
        _launch(method.config, options.model_copy(update={"out": folder}))
    else:
        from peerscope.training.process import train_in_process

        train_in_process(method)
    record = files.read_record(folder)
    assert record
    steps = pl.DataFrame([step.model_dump() for step in record.steps], infer_schema_length=None)
    return Trained(folder, config.recipe, record.rows, record.warnings, steps)


def dry_run(config: TrainConfig, options: TrainOptions) -> Trained:
    """`--dry-run`: make the rows from stand-in beliefs, and count."""
    method = _method(config, options)
    beliefs, calls = placeholder_beliefs(method.config, options, method.materials, method.orders)
    data, workload = method.data_from(beliefs), Workload(calls)
    if not options.export:
        from peerscope.training.process import estimate_workload

        workload = estimate_workload(method, data, calls)
    warnings = tuple(method.materials.warnings)
    if method.balanced:  # The caution on published rows rests on the real beliefs.
        warnings = data.warnings
    return Trained(method.folder, config.recipe, len(data.rows), warnings, forecast=workload)


def _method(config: TrainConfig, options: TrainOptions) -> Method:
    kind = method_of(config.recipe)
    if config.preset == "quick":
        given = config.model_dump(include=config.model_fields_set & kind.QUICK.keys())
        config = config.model_copy(update={**kind.QUICK, **given})
    if options.export is None:
        _check_trainable(config)
    kind.check_settings(config, options)
    materials = read_materials(config)
    return kind(config, options, materials, options.out or _default_folder(config, materials))


def _check_trainable(config: TrainConfig) -> None:
    if not config.model.startswith("hf:"):
        raise InputError(
            f"{redact(config.model)} cannot be trained here, because training needs the weights. "
            "Give hf:ORG/NAME or hf:FOLDER, or write the data for another trainer with "
            "`peerscope train --export FILE`."
        )
    require_extra("train", "torch", "trl", "peft", "accelerate", "datasets", purpose="Training")


def _launch(config: TrainConfig, options: TrainOptions) -> None:
    """Run this training in each of the processes that the Accelerate config asks for."""
    assert options.accelerate
    if not options.accelerate.is_file():
        raise InputError(f"There is no file {options.accelerate}. Make one: accelerate config")
    if any(isinstance(reward, LiveFunction) for reward in config.reward):
        raise InputError("Other processes cannot be given a function. Write it as FILE.py:FUNC.")
    settings = [
        config.model_dump(mode="json"),
        options.model_dump(mode="json", exclude={"accelerate"}),
    ]
    command = [sys.executable, "-m", "accelerate.commands.launch"]
    command += ["--config_file", str(options.accelerate), "-m", __name__, json.dumps(settings)]
    if subprocess.run(command, check=False).returncode:
        raise RunStopped(
            "The processes under Accelerate stopped, for the reason given above. Checkpoints are "
            "kept, and the same command resumes from them."
        )


def _export(method: Method, file: Path) -> Trained:
    if file.is_dir() or not file.parent.is_dir():
        raise InputError(f"--export {file} must name a file in a folder that exists.")
    with files.locked(method.folder):
        data = method.make_data()
    lines = [row.model_dump_json(exclude_defaults=True) + "\n" for row in data.rows]
    try:
        write_whole(file, "".join(lines))
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}. Choose another file.") from error
    return Trained(
        method.folder, method.config.recipe, len(data.rows), data.warnings, exported=file
    )


def _default_folder(config: TrainConfig, materials: TrainInputs) -> Path:
    """A folder named by a digest of the settings and files, so that a rerun finds it."""
    settings = digest(identity(config), materials.digest)
    return default_folder(short_name(config.model), config.recipe, settings[:6])


if __name__ == "__main__":  # Each process that `_launch` starts.
    given = json.loads(sys.argv[1])
    try:
        train(TrainConfig(**given[0]), TrainOptions(**given[1]))
    except PeerscopeError as refusal:
        show(str(refusal), "red", stderr=True)
        sys.exit(refusal.exit_code)
