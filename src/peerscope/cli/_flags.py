"""Make a command's flags from its settings models, so that each setting is written once."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args, get_origin

from cyclopts import Group, Parameter
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from peerscope.engine.command import Command
from peerscope.engine.settings import (
    GateOptions,
    ModelConfig,
    OutputOptions,
    RunOptions,
    SettlingOptions,
    StudyConfig,
)
from peerscope.questions.mapping import QuestionMapping

_COMMON = ("preset", "out", "gate", "fail_if", "dry_run", "config")
_MAIN = Group("Options", sort_key=1)
_GROUPS: dict[type[BaseModel], Group] = {
    StudyConfig: _MAIN,
    ModelConfig: Group("Asking the model", sort_key=2),
    QuestionMapping: Group("Reading questions", sort_key=3),
    GateOptions: Group("Gates", sort_key=4),
    OutputOptions: _MAIN,
    RunOptions: (_RUNNING := Group("Running and cost", sort_key=5)),
    SettlingOptions: _RUNNING,
}


def switch(name: str, words: str) -> Parameter:
    """A flag that takes no value and is no setting."""
    return Parameter(name=name, help=words, group=_MAIN, negative=(), show_default=False)


@dataclass(frozen=True)
class Subcommand:
    """A command and its function, whose `**settings` are the fields of `models`."""

    command: Command
    function: Callable[..., int]
    models: Sequence[type[BaseModel]]

    def with_flags(self, *, everything: bool) -> Callable[..., int]:
        """The function, with a parameter for each flag. `everything` shows them all in the help.

        Only flags that the user gave are passed on, so that presets and files can fill the rest.
        """

        def call(*arguments: Any, **settings: Any) -> int:
            return self.function(*arguments, **settings)

        own = inspect.signature(self.function).parameters.values()
        parameters = [*(p for p in own if p.kind is not p.VAR_KEYWORD), *self._flags(everything)]
        call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        call.__annotations__ = {p.name: p.annotation for p in parameters}
        return call

    def _flags(self, everything: bool) -> Iterator[inspect.Parameter]:
        command = self.command
        for model in self.models:
            for name, field in model.model_fields.items():
                # A whole table of settings, or a Python function, has no flag.
                if name == command.takes or field.exclude or get_origin(field.annotation) is dict:
                    continue
                bases = (b for b in _GROUPS if issubclass(model, b) and name in b.model_fields)
                common = name in (*_COMMON, *command.common)
                presets = getattr(model, "PRESETS", {}).values()
                may_be_on = field.default is True or any(p.get(name) is True for p in presets)
                may_be_on |= name == "until_settled"
                parameter = Parameter(
                    help=_help(field),
                    group=_GROUPS[next(bases, StudyConfig)] if everything else _MAIN,
                    show=name not in command.hidden and (everything or common),
                    show_default=False,
                    negative=None if may_be_on else (),
                )
                kind = Annotated[_as_typed(field.annotation) | None, parameter]  # type: ignore[valid-type]
                yield inspect.Parameter(
                    name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind
                )


def _help(field: FieldInfo) -> str:
    default = None if field.is_required() else field.get_default(call_default_factory=True)
    shown = ", ".join(map(str, default)) if isinstance(default, tuple) else default
    plain = shown is None or shown is False or shown in ("", "{}", {})
    return (field.description or "") + ("" if plain else f" [default: {shown}]")


def _as_typed(annotation: Any) -> Any:
    """A tuple's items are taken as text, which the config checks, and may split at commas."""
    plain = get_origin(annotation) is tuple and get_origin(get_args(annotation)[0]) is not Literal
    return tuple[str, ...] if plain else annotation
