"""The keywords that several functions share. A test holds them to the settings' fields."""

from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter, signature
from os import PathLike
from typing import Any, Literal, TypedDict, TypeVar, get_args, get_type_hints

F = TypeVar("F", bound=Callable[..., Any])

File = str | PathLike[str]
Files = File | Sequence[File]
Texts = str | Sequence[str]
ModelSpec = str | Callable[..., Any]
"""A spec such as `hf:ORG/NAME`, or an agent as a function."""
Specs = ModelSpec | Sequence[ModelSpec]
Readout = Literal["auto", "scores", "samples"]


def spelt_out(function: F) -> F:
    """Show `**settings: Unpack[...]` as its keywords to `help()`, notebooks and `inspect`."""
    *own, settings = signature(function).parameters.values()
    keywords = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in get_type_hints(get_args(settings.annotation)[0]).items()
    ]
    function.__signature__ = signature(function).replace(parameters=[*own, *keywords])  # type: ignore[attr-defined]
    return function


class GateKeywords(TypedDict, total=False):
    gate: bool | None
    fail_if: Texts | None
    baseline: File | None
    max_unreadable: float | None
    junit: File | None
    markdown: File | None


class OutputKeywords(GateKeywords, total=False):
    out: File | None
    config: File | None
    quiet: bool | None


class StudyKeywords(TypedDict, total=False):
    preset: Literal["quick", "ci", "standard", "paper"] | None
    seed: int | None


class ModelKeywords(StudyKeywords, OutputKeywords, total=False):
    system: str | None
    readout: Readout | None
    thinking: Literal["auto", "on", "off"] | None
    reader: ModelSpec | None
    prompts: File | None
    reply_tokens: int | None
    dtype: str | None
    extra_body: str | Mapping[str, Any] | None
    dry_run: bool | None
    fresh: bool | None
    reuse: bool | None
    keep_going: bool | None
    concurrency: int | None
    timeout: float | None
    max_calls: int | None
    max_tokens: int | None
    max_cost: float | None
    price_in: float | None
    price_out: float | None
    price_cached: float | None
    device: str | None
    ray: str | None
    trust_remote_code: bool | None


class SettlingKeywords(TypedDict, total=False):
    until_settled: bool | None


class DecisionKeywords(TypedDict, total=False):
    decide: Literal["choice", "text", "tool"] | None
    tools: File | None
    grader: ModelSpec | None
    peers_say: Literal["vote", "insist", "argue", "evidence"] | None
    writer: ModelSpec | None


class QuestionKeywords(TypedDict, total=False):
    question_column: str | None
    option_columns: str | None
    answer_column: str | None
    context_column: str | None
    domain_column: str | None
    answer_as: Literal["letter", "text", "index"] | None
    index_base: int | None
    sheet: str | None
