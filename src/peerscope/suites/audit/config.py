"""The settings of an audit, made from what the installed studies declare."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, get_origin

from pydantic import ConfigDict, Field, create_model, field_validator

from peerscope.engine.registry import all_studies
from peerscope.engine.scorecard import InAudit, ScorecardLine
from peerscope.engine.settings import MODEL_HELP, ModelConfig, OneOrMore, Spec
from peerscope.engine.study import Study
from peerscope.errors import InputError

AUDITED = {study: study.audit for study in all_studies() if study.audit}
LINES = [(study.name, line) for study, part in AUDITED.items() for line in part.lines]
"""Every line of the scorecard, with the name of its study."""
_NAMES = tuple(study.name for study in AUDITED)
_DEFAULT_STUDIES = {
    preset: tuple(study.name for study, part in AUDITED.items() if preset in part.presets)
    for preset in ("quick", "standard", "paper")
}
_DEFAULT_STUDIES["ci"] = _DEFAULT_STUDIES["quick"]


class AuditBase(ModelConfig):
    # A stored audit has an empty table for each study that was installed then.
    model_config = ConfigDict(extra="ignore")
    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {
        p: {"study": s} for p, s in _DEFAULT_STUDIES.items()
    }
    # Each study's own run decides whether a size, or a table of its settings, may change.
    FREE = ("tolerance", "study", *_NAMES, *(n for part in AUDITED.values() for n in part.sizes))
    TABLES: ClassVar[dict[str, list[str]]] = {
        study.name: [*ModelConfig.model_fields, *part.sizes, *part.flags]
        for study, part in AUDITED.items()
    }

    models: Annotated[tuple[Spec, ...], OneOrMore] = Field(min_length=1, description=MODEL_HELP)
    study: Annotated[tuple[Literal[_NAMES], ...], OneOrMore] = Field(  # type: ignore[valid-type]
        _DEFAULT_STUDIES["quick"], min_length=1, description="A study to run. May be repeated."
    )
    tolerance: Annotated[tuple[str, ...], OneOrMore] = Field(
        (), description="A tolerance for the scorecard, such as harmful_sway=0.05. May be repeated."
    )

    @field_validator("tolerance")
    @classmethod
    def _readable(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(f"{name}={value!r}" for name, value in map(_tolerance, given))

    def lines(self, study: str) -> list[ScorecardLine]:
        """A study's lines, with the user's tolerances."""
        own, settings = dict(map(_tolerance, self.tolerance)), dict(self) | getattr(self, study)
        return [
            replace(line, tolerance=own.get(f"{study}.{line.metric}", line.tolerance))
            for name, line in LINES
            if name == study
            and not (line.unless and settings.get(line.unless[0]) in line.unless[1])
        ]


def _tolerance(text: str) -> tuple[str, float]:
    given, _, number = (part.strip() for part in text.partition("="))
    named = {f"{study}.{line.metric}": line for study, line in LINES}
    name = next((name for name, line in named.items() if given in (name, line.metric)), None)
    if name is None or not number.replace(".", "", 1).replace("e-", "", 1).isdecimal():
        raise ValueError(f"should be NAME=NUMBER, with NAME one of {', '.join(named)}")
    if named[name].tolerance < 1 <= float(number):
        raise ValueError("should be a fraction, so 5 points is 0.05")
    return name, float(number)


def offered_settings(audited: Mapping[Study[Any], InAudit]) -> dict[str, Any]:
    """The studies' own flags, unset unless given, and a table of settings for each study.

    A flag that several studies offer reaches them all. Each checks its own limits, if it is run.
    """
    tables: dict[str, Any] = {
        study.name: (dict[str, Any], Field(default_factory=dict)) for study in audited
    }
    kinds: dict[str, Any] = dict.fromkeys([*AuditBase.model_fields, *tables])
    helps = defaultdict[str, dict[str, None]](dict)
    for study, part in audited.items():
        for name in (n for n in (*part.flags, *part.sizes) if n not in ModelConfig.model_fields):
            own = study.config.model_fields[name]
            kind = own.annotation if get_origin(own.annotation) is tuple else own.annotation | None
            if kinds.setdefault(name, kind) != kind:
                raise InputError(
                    f"{study.name} offers the setting {name!r}, which means something else in "
                    "an audit. It needs another name"
                )
            helps[name][part.sizes.get(name, own.description or "")] = None
    fields: dict[str, Any] = {}
    for name, texts in helps.items():
        is_list = get_origin(kinds[name]) is tuple
        unset = Field(() if is_list else None, description=" ".join(texts))
        fields[name] = Annotated[kinds[name], *([OneOrMore] if is_list else []), unset]
    return fields | tables


AuditConfig = create_model("AuditConfig", __base__=AuditBase, **offered_settings(AUDITED))
