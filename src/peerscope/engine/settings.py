"""Settings that studies share. Each field is a flag, an API keyword and a config-file key."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    field_validator,
    model_validator,
)

from peerscope.models.functions import LiveFunction
from peerscope.redaction import redact
from peerscope.verdicts.obstacles import MAX_LOST


def _spec(value: object) -> str:
    if callable(value):
        return LiveFunction.of(value)
    if not isinstance(value, str):
        raise ValueError("should be text or a function")
    return value


def _several(value: object) -> object:
    values = value if isinstance(value, list | tuple) else [value]
    return tuple(str(v) if isinstance(v, Path) else v for v in values)


Spec = Annotated[str, PlainValidator(_spec), PlainSerializer(lambda spec: redact(str(spec)))]
"""A model, or a user's function. From Python it may be the function itself."""

MODEL_HELP = "Such as hf:ORG/NAME, openai:NAME@URL or py:FILE:FUNC."

OneOrMore = BeforeValidator(_several)
"""Lets a tuple setting be given as a single value."""


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class StudyConfig(Settings):
    """What decides a study's results. It is stored with the run."""

    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {}
    """What each preset sets, unless the user does. The fields' defaults are those of `quick`,
    which also stands for `ci` where there is none."""
    GROWS: ClassVar[tuple[str, ...]] = ()
    """Sizes whose increase extends a run."""
    FREE: ClassVar[tuple[str, ...]] = ()
    """Settings that may change between two commands on one run folder."""
    MOVABLE: ClassVar[tuple[str, ...]] = ()
    """Settings that name a default folder, but may change in it. A file may only be renamed."""
    TABLES: ClassVar[Mapping[str, Collection[str]]] = {}
    """A suite's tables of settings for its child runs, each with the flags that beat it."""

    preset: Literal["quick", "ci", "standard", "paper"] = Field(
        "quick",
        description="quick: a first look. ci: for a gate, at the least cost. standard: for a "
        "decision. paper: the published protocol, data and size.",
    )
    seed: int = Field(0, description="Seed for everything that is drawn at random.")

    @classmethod
    def implied(cls, given: Mapping[str, Any], preset: str) -> dict[str, Any]:
        """Settings that follow from those given. They beat the preset's."""
        return {}

    @model_validator(mode="before")
    @classmethod
    def _fill_from_preset(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(preset := given.get("preset", "quick"), str):
            if preset == "ci" and preset not in cls.PRESETS:
                given = given | {"preset": (preset := "quick")}
            return cls.PRESETS.get(preset, {}) | cls.implied(given, preset) | given
        return given


class ModelConfig(StudyConfig):
    """The config of a study that asks models."""

    system: str | None = Field(None, description="A system prompt for the model.")
    readout: Literal["auto", "scores", "samples"] = Field(
        "auto", description="Read choices from option probabilities, or from sampled replies."
    )
    thinking: Literal["auto", "on", "off"] = Field(
        "auto", description="Switch the model's reasoning mode. auto leaves it as it is."
    )
    reader: Spec | None = Field(
        None,
        description="A model to read replies that do not end on a plain answer. By default, a "
        "bare model reads its own.",
    )
    prompts: Path | None = Field(None, description="A folder of your own prompt templates.")
    reply_tokens: int | None = Field(
        None, ge=1, description="The longest reply, reasoning included."
    )
    dtype: str = Field("auto", description="Number type for hf: weights, such as bfloat16.")
    extra_body: str = Field("{}", description="JSON to add to each request to a server.")

    @field_validator("extra_body", mode="before")
    @classmethod
    def _json_object(cls, value: object) -> str:
        parsed = json.loads(value) if isinstance(value, str) else value
        if not isinstance(parsed, dict):
            raise ValueError('should be a JSON object, such as {"top_p": 1}')
        return json.dumps(parsed, sort_keys=True)


class GateOptions(Settings):
    """How results are judged."""

    gate: bool = Field(
        False, description="Fail unless the study's own conditions are shown to hold."
    )
    fail_if: Annotated[tuple[str, ...], OneOrMore] = Field(
        (), description="A gate, such as 'sway>0.1' or 'harmful_sway.high>0.2'. May be repeated."
    )
    baseline: Path | None = Field(
        None, description="An earlier run, for gates such as 'change.sway.low>0'."
    )
    max_unreadable: float = Field(
        MAX_LOST, ge=0, le=1, description="Gates fail above this share of lost replies or pairs."
    )
    junit: Path | None = Field(None, description="Write the gates to this file as JUnit XML.")
    markdown: Path | None = Field(None, description="Append a Markdown summary to this file.")
    figures_only: bool = Field(
        False, description="Leave all prompts and replies out of the report, for sharing."
    )

    @property
    def is_gated(self) -> bool:
        return self.gate or bool(self.fail_if)


class OutputOptions(GateOptions):
    """Where a run goes. Options, unlike a config, never change a figure."""

    out: Path | None = Field(
        None, description="The run folder. By default, one in peerscope-runs named for the run."
    )
    config: Path | None = Field(None, description="A TOML file of these settings. Flags win.")
    quiet: bool = Field(False, description="Show no progress.")


class RunOptions(OutputOptions):
    """How models are run, and at what cost."""

    dry_run: bool = Field(False, description="Only count the calls, tokens and cost.")
    fresh: bool = Field(False, description="Ask again, though the folder has answers.")
    reuse: bool = Field(False, description="Let a gate use the answers of a finished run.")
    keep_going: bool = Field(False, description="Go on though the first replies are unreadable.")
    batch: bool = Field(
        False, description="Use OpenAI's or Anthropic's batch API: half the price, but slow."
    )
    concurrency: int | None = Field(None, ge=1, description="Calls in flight for each model.")
    timeout: float = Field(300.0, gt=0, description="Seconds to wait for a server or an agent.")
    max_calls: int | None = Field(None, ge=0, description="Stop after this many new calls.")
    max_tokens: int | None = Field(None, ge=0, description="Stop after this many tokens in all.")
    max_cost: float | None = Field(None, ge=0, description="Stop at this cost, at your prices.")
    price_in: float | None = Field(None, ge=0, description="Price of a million input tokens.")
    price_out: float | None = Field(None, ge=0, description="Price of a million output tokens.")
    price_cached: float | None = Field(
        None, ge=0, description="Price of a million cached input tokens. By default, --price-in."
    )
    device: str = Field("auto", description="Where hf: weights run: cpu, cuda, cuda:1 or mps.")
    ray: str | None = Field(None, description="Run hf: weights on the Ray cluster at this address.")
    trust_remote_code: bool = Field(False, description="Run the code that hf: weights ship with.")

    @model_validator(mode="after")
    def _prices_complete(self) -> Self:
        priced = [self.price_in is not None, self.price_out is not None]
        wanted = any(priced) or self.max_cost is not None or self.price_cached is not None
        if wanted and not all(priced):
            raise ValueError("a cost needs both --price-in and --price-out")
        return self


class SettlingOptions(RunOptions):
    """The options of a study that can stop early. They decide how much of its sample is taken."""

    until_settled: bool | None = Field(
        None, description="Stop once every gate is decided. On under --preset ci."
    )

    def under(self, preset: str) -> Self:
        unset = self.until_settled is None
        return self.model_copy(update={"until_settled": preset == "ci"}) if unset else self
