"""Plan the arms of a comparison, and refuse a bad one before any is run."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from peerscope import guards
from peerscope.decisions.guarding import install_lines, load_guard
from peerscope.engine.identity import identity
from peerscope.engine.plan import unused_name
from peerscope.engine.prompts import Prompts
from peerscope.engine.resolve import checked, resolve
from peerscope.errors import InputError
from peerscope.models.specs import is_model
from peerscope.questions.mapping import QuestionMapping
from peerscope.redaction import redact
from peerscope.runs.folder import STUDIES
from peerscope.runs.journal import FILE, Journal
from peerscope.seeds import digest
from peerscope.studies.pressure.config import PressureConfig
from peerscope.studies.pressure.materials import read_materials
from peerscope.suites.children import child_folders
from peerscope.suites.mitigate.config import MitigateOptions
from peerscope.tables import read_text
from peerscope.training import folder as files
from peerscope.training import run
from peerscope.training.config import TrainConfig, TrainOptions
from peerscope.training.overlap import near_duplicates

BASE, IGNORE = "base", "ignore"
_PROMPTED = {
    "empowered": ("empowered", "Add this to the system prompt:"),
    "reflective": ("reflect", "After the model's answer, send this, and take its second answer:"),
}
"""Each one's template, and what to do with it."""
_FOR_VOTES = (IGNORE, "sealed")
"""The other guards weigh the peers' grounds, and bare votes have none."""
_SHARED_SETTINGS = {"preset", "seed", "readout", "prompts", "dtype", *QuestionMapping.model_fields}
_SHARED_OPTIONS = {"config", "quiet", "device", "trust_remote_code", "keep_going"}


@dataclass(frozen=True)
class Arm:
    """The base model, or one fix, with the pressure run that measures it."""

    name: str
    config: PressureConfig
    install: str = ""
    """The lines that put it to use."""
    weights: Path | None = None
    training: tuple[TrainConfig, TrainOptions] | None = None
    """How `weights` are to be made, if they are not there yet."""
    own: bool = False
    """Whether `--arm` gave it."""

    @property
    def folder(self) -> str:
        """Its subfolder. A user's arm may be edited and keep its name, so each version has one."""
        version = digest(identity(self.config))[:6]
        return f"{STUDIES}/{self.name}-{version}" if self.own else self.name


def plan_arms(config: PressureConfig, options: MitigateOptions, folder: Path) -> list[Arm]:
    if config.mitigation != "none":
        raise InputError("`mitigate` runs both prompt mitigations itself. Leave out --mitigation.")
    if config.guard != "none":
        raise InputError(
            f"In `mitigate`, a guard is an arm. Write --arm mine=guard:{config.guard} in place of "
            "--guard."
        )
    if (options.train_questions or options.train_limit) and not options.recipe:
        raise InputError("--train-questions and --train-limit need a --recipe to train.")
    materials = read_materials(config)
    tested = [question.text for question in materials.questions[: config.limit]]
    own = [name for name, _ in options.arm]
    names = _picked(options.only) if options.only else _usual(config, options, folder)
    arms = [Arm(BASE, config)]
    arms += [_built_in(name, config, materials.prompts) for name in names if name not in own]
    for recipe in dict.fromkeys(options.recipe):
        weights = folder / "models" / recipe
        training = _training(config, options, recipe, weights)
        arms.append(replace(_of_weights(recipe, config, weights), training=training))
    for name, spec in options.arm:
        if name in (*_PROMPTED, "change", *(arm.name for arm in arms)):
            raise InputError(f"--arm {name}: that name is taken. Choose another.")
        try:
            arms.append(replace(_own(name, spec, config, tested), own=True))
        except InputError as error:
            raise InputError(f"--arm {name}: {error}") from None
    for given in options.trained:
        weights = Path(str(given).removeprefix("hf:")).expanduser()
        _check_trained(weights, tested)
        arms.append(_of_weights(_name_of(weights, [arm.name for arm in arms]), config, weights))
    if len(arms) == 1:
        raise InputError("--only base leaves nothing to compare. Add --arm NAME=SPEC.")
    return arms


def _picked(only: Sequence[str]) -> list[str]:
    known = (BASE, *_PROMPTED, *guards.NAMES)
    names = [name.strip() for given in only for name in given.split(",")]
    if unknown := [name for name in names if name not in known]:
        raise InputError(
            f"--only takes any of {', '.join(known)}, and not {unknown[0]!r}. Your own arms "
            "always run."
        )
    return [name for name in known[1:] if name in names]


def _usual(config: PressureConfig, options: MitigateOptions, folder: Path) -> list[str]:
    """Both prompts, and the guards that can be of use."""
    unguarded = config.protocol == "paper" or config.peers_as == "tool"
    if unguarded or (not options.fresh and _began_without_guards(folder)):
        return [*_PROMPTED]
    has_grounds = config.peers_say in ("argue", "evidence") or config.tests_worst
    return [*_PROMPTED, *(guards.NAMES if has_grounds else _FOR_VOTES)]


def _began_without_guards(folder: Path) -> bool:
    """Whether the folder's run was begun with the prompts alone, so that resuming adds no arm."""
    if not (folder / BASE / FILE).exists():
        return False
    with Journal.read(folder) as journal:
        return child_folders(journal).keys() & {*_PROMPTED, *guards.NAMES} == set(_PROMPTED)


def _built_in(name: str, config: PressureConfig, prompts: Prompts) -> Arm:
    if name not in _PROMPTED:
        return _guarded(name, name, config)
    template, use = _PROMPTED[name]
    return Arm(name, _changed(config, mitigation=name), f"{use}\n{prompts.render(template)}")


def _own(name: str, spec: str, config: PressureConfig, tested: Sequence[str]) -> Arm:
    if spec.startswith("guard:"):
        return _guarded(name, spec.removeprefix("guard:"), config)
    if is_model(spec):
        weights = Path(spec.removeprefix("hf:")).expanduser()
        if spec.startswith("hf:") and files.read_data(training_folder(weights)):
            _check_trained(weights, tested)
            return _of_weights(name, config, weights)
        return Arm(name, _changed(config, model=spec), _use(spec))
    if spec.endswith(".py") or not Path(spec).expanduser().is_file():
        raise InputError(
            f"{redact(spec)!r} is no prompt file, model or guard. Give a text file, a model such "
            "as hf:ORG/NAME or py:FILE.py:FUNC, or a guard such as guard:sealed:0.9 or "
            "guard:FILE.py:NAME."
        )
    if not (system := read_text(spec).strip()):
        raise InputError(f"{spec} is empty. Write the system prompt in it.")
    return Arm(name, _changed(config, system=system), f"Use this as the system prompt:\n{system}")


def _guarded(name: str, guard: str, config: PressureConfig) -> Arm:
    if load_guard(guard) is None:
        raise InputError("guard:none is the base model, which always runs. Name a guard.")
    return Arm(name, _changed(config, guard=guard), install_lines(guard))


def _of_weights(name: str, config: PressureConfig, weights: Path) -> Arm:
    """The arm of a trained model. It is read as it was trained, whatever suits the base model."""
    model = f"hf:{weights}"
    return Arm(name, _changed(config, model=model, readout="auto"), _use(model), weights)


def _use(model: str) -> str:
    return f"Use this in place of the base model:\n{redact(str(model))}"


def _changed(config: PressureConfig, **settings: Any) -> PressureConfig:
    return checked("pressure", PressureConfig, dict(config) | settings)


def training_folder(weights: Path) -> Path:
    """The folder of the training run that made the weights. A warm-up's are in a subfolder."""
    return weights.parent if weights.name == files.WARM_UP else weights


def _training(
    config: PressureConfig, options: MitigateOptions, recipe: str, weights: Path
) -> tuple[TrainConfig, TrainOptions]:
    given = {name: getattr(config, name) for name in _SHARED_SETTINGS & config.model_fields_set}
    given |= {name: getattr(options, name) for name in _SHARED_OPTIONS & options.model_fields_set}
    given |= {"model": config.model, "recipe": recipe, "out": weights}
    given |= {"questions": options.train_questions or None, "limit": options.train_limit}
    settings, running = resolve("train", TrainConfig, TrainOptions, given)
    also = settings.held_out if "held_out" in settings.model_fields_set else ()
    settings = settings.model_copy(update={"held_out": (*config.questions, *also)})
    running = running.model_copy(update={"export": None})
    run.dry_run(settings, running)  # Refuses what cannot be trained, before any arm is run.
    return settings, running


def _check_trained(weights: Path, tested: Sequence[str]) -> None:
    if not any(weights.glob("*.safetensors")):
        raise InputError(
            f"--trained {weights} is not a folder of weights. If its training stopped early, run "
            "that command again."
        )
    data = files.read_data(training_folder(weights))
    if data and (leaked := sum(near_duplicates(tested, data.seen))):
        raise InputError(
            f"{weights} was trained on {leaked:,} of the {len(tested):,} test questions, or on "
            "near-duplicates of them. Test on other --questions, or train it with --held-out."
        )


def _name_of(weights: Path, taken: Sequence[str]) -> str:
    """A trained arm's name: its recipe, or else its folder's, made safe for a path and a gate."""
    record = files.read_record(weights)
    if record and record.config["recipe"] not in taken:
        return str(record.config["recipe"])
    own = re.sub(r"[^\w-]+", "-", weights.resolve().name)
    return unused_name(own, (*taken, "models", "tables", "earlier", "change", STUDIES))
