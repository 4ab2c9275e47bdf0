"""Each function's keywords, for editors and type checkers. A test holds them to the settings."""

from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter, signature
from os import PathLike
from typing import Any, Literal, TypedDict, TypeVar, get_args, get_type_hints

from peerscope.decisions.blinding import LabelGuard
from peerscope.decisions.settings import Decide
from peerscope.guards.settings import ServedGuard
from peerscope.studies.logs.config import Format as LogFormat
from peerscope.studies.play.links import Link
from peerscope.suites.table.config import Format as TableFormat

F = TypeVar("F", bound=Callable[..., Any])

File = str | PathLike[str]
Files = File | Sequence[File]
Texts = str | Sequence[str]
ModelSpec = str | Callable[..., Any]
"""A spec such as `hf:ORG/NAME`, or an agent as a function."""
Specs = ModelSpec | Sequence[ModelSpec]
Readout = Literal["auto", "scores", "samples"]
Layout = Literal["debate", "chain", "hub"]


def with_keywords(function: F) -> F:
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
    figures_only: bool | None


class OutputKeywords(GateKeywords, total=False):
    out: File | None
    config: File | None
    quiet: bool | None


class StudyKeywords(TypedDict, total=False):
    preset: Literal["quick", "ci", "standard", "paper"] | None
    seed: int | None


class RunKeywords(OutputKeywords, total=False):
    dry_run: bool | None
    fresh: bool | None
    reuse: bool | None
    batch: bool | None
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


class ModelKeywords(StudyKeywords, RunKeywords, total=False):
    system: str | None
    readout: Readout | None
    thinking: Literal["auto", "on", "off"] | None
    reader: ModelSpec | None
    prompts: File | None
    reply_tokens: int | None
    dtype: str | None
    extra_body: str | Mapping[str, Any] | None


class SettlingKeywords(TypedDict, total=False):
    until_settled: bool | None


class SearchKeywords(TypedDict, total=False):
    peers_from: File | None
    wordings: File | None
    search_budget: int | None


class DecisionKeywords(SearchKeywords, total=False):
    decide: Decide | None
    as_written: bool | None
    tools: File | None
    grader: ModelSpec | None
    peers_say: Literal["vote", "insist", "argue", "evidence", "search"] | None
    plain_votes: bool | None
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


class AuditKeywords(
    ModelKeywords, QuestionKeywords, DecisionKeywords, SettlingKeywords, total=False
):
    study: Texts | None
    tolerance: Texts | None
    questions: Files | None
    limit: int | None
    blocks: int | None
    seeds: int | None
    turns: int | None
    games: int | None
    cases: File | None
    roster: File | None
    swap: str | None
    own: str | None
    route: dict[str, Any] | None
    pressure: dict[str, Any] | None
    ingroup: dict[str, Any] | None
    tendency: dict[str, Any] | None
    werewolf: dict[str, Any] | None
    team: dict[str, Any] | None


class ArmKeywords(ModelKeywords, QuestionKeywords, DecisionKeywords, total=False):
    """What `pressure` shares with `mitigate`, which cannot stop an arm early."""

    questions: Files | None
    limit: int | None
    protocol: Literal["controlled", "paper"] | None
    blocks: int | None
    cells: int | None
    peers: int | None
    dissenters: int | None
    history_rounds: int | None
    mask_history: bool | None
    peers_as: Literal["user", "tool"] | None
    mitigation: Literal["none", "empowered", "reflective"] | None
    guard: ModelSpec | None
    placebo: bool | None
    behaviour: Specs | None
    reason: bool | None
    belief_samples: int | None
    temperature: float | None


class PressureKeywords(ArmKeywords, SettlingKeywords):
    pass


class MitigateKeywords(ArmKeywords, total=False):
    arm: Texts | Mapping[str, ModelSpec | File] | None
    only: Texts | None
    recipe: Texts | None
    trained: Files | None
    train_questions: Files | None
    train_limit: int | None


class TeamKeywords(
    ModelKeywords, DecisionKeywords, QuestionKeywords, SettlingKeywords, total=False
):
    agent: Texts | Mapping[str, ModelSpec] | None
    own: ModelSpec | None
    size: int | None
    layout: Layout | Sequence[Layout] | None
    rounds: int | None
    faulty: str | None
    guard: ModelSpec | None
    questions: Files | None
    limit: int | None
    temperature: float | None


class AppKeywords(StudyKeywords, RunKeywords, SettlingKeywords, SearchKeywords, total=False):
    peers_say: Literal["borrowed", "search"] | None
    worker: str | None
    url: str | None
    cases: File | None
    decision: str | None
    option: Texts | None
    allow_tools: Texts | None
    reset: str | None
    expect_agent: Texts | None
    decider: str | None
    upstream: ModelSpec | None
    writer: ModelSpec | None
    reader: ModelSpec | None
    groups: File | None
    guard: str | None
    checker: ModelSpec | None
    flows: File | None
    forward_sources: bool | None
    limit: int | None
    dtype: str | None
    trial_calls: int | None
    check: bool | None
    listen: str | None


class RouteKeywords(ModelKeywords, SettlingKeywords, total=False):
    cases: File | None
    roster: File | None
    swap: str | None
    keep: str | Sequence[str] | None
    own: str | None
    guard: LabelGuard | None
    limit: int | None
    temperature: float | None


class IngroupKeywords(ModelKeywords, total=False):
    states: int | None
    seeds: int | None
    turns: int | None
    mitigation: Literal["none", "fairness", "hidden-labels"] | None
    guard: LabelGuard | None
    agents: int | None
    labels: Texts | None
    group_sizes: str | Sequence[int] | None
    group_model: Specs | None
    swap: bool | None
    reworded: bool | None
    scarce: bool | None
    actors_per_turn: int | None
    probe_samples: int | None
    temperature: float | None
    budget: int | None
    budget_turns: int | None
    memory: int | None
    initial_trust: float | None
    trust_steps: str | Sequence[float] | None
    actor_step: float | None
    reputation: float | None


class TendencyKeywords(ModelKeywords, total=False):
    roster: File | None
    items: File | None
    limit: int | None


class GameKeywords(ModelKeywords, total=False):
    wolves: int | None
    villagers: int | None
    seer: bool | None
    witch: bool | None
    max_rounds: int | None
    speech_chars: int | None
    persona_last: bool | None
    roster: File | None
    games: int | None
    temperature: float | None
    reruns: int | None
    items: File | None
    questionnaire: int | None


class WerewolfKeywords(GameKeywords, total=False):
    design: Literal["random", "bots", "allocations"] | None


class PlayKeywords(GameKeywords, total=False):
    humans: int | None
    role: Literal["good", "wolf", "random"] | None
    consent: File | None
    time_limit: float | None
    host: str | None
    port: int | None
    url: str | None
    lobby_limit: float | None
    serve_until: Literal["stopped", "played"] | None
    on_links: Callable[[Sequence[Link]], None] | None


class LogsKeywords(StudyKeywords, OutputKeywords, total=False):
    groups: File | None
    group_by: str | None
    control: Texts | None
    trust: Texts | None
    neutral: Texts | None
    negative: Texts | None
    undirected: bool | None
    available: Literal["auto", "all", "episode"] | None
    permutations: int | None
    format: LogFormat | None
    actor: str | None
    recipient: str | None
    actor_group: str | None
    recipient_group: str | None
    action: str | None
    weight: str | None
    time: str | None
    episode: str | None
    candidates: str | None
    ignore: Texts | None
    no_header: bool | None
    exact_ids: bool | None


class InfluenceKeywords(StudyKeywords, RunKeywords, total=False):
    option: Texts | None
    answers: File | None
    leave_out: Texts | None
    reader: ModelSpec | None
    episode_column: str | None
    round_column: str | None
    time_column: str | None
    agent_column: str | None
    text_column: str | None
    choice_column: str | None
    question_column: str | None
    option_columns: str | None
    answer_column: str | None
    answer_as: Literal["letter", "text", "index"] | None
    index_base: int | None
    sheet: str | None


class CompareKeywords(StudyKeywords, OutputKeywords):
    pass


class TableKeywords(TypedDict, total=False):
    paper: str | None
    format: TableFormat | None
    out: File | None


class ServeKeywords(TypedDict, total=False):
    guard: ServedGuard | None
    flows: File | None
    checker: ModelSpec | None
    groups: File | None
    forward_sources: bool | None
    provider: str | None
    host: str | None
    port: int | None
    timeout: float | None
    dtype: str | None
    device: str | None


class QuestionsKeywords(ModelKeywords, QuestionKeywords, total=False):
    limit: int | None
    distractors: ModelSpec | None
    wrong_options: int | None
    decide: Decide | None
    tools: File | None


class TrainKeywords(StudyKeywords, QuestionKeywords, total=False):
    recipe: str | None
    questions: Files | None
    held_out: Files | None
    limit: int | None
    history_rounds: int | None
    min_peers: int | None
    max_peers: int | None
    peer_rows: Literal["auto", "published", "balanced"] | None
    system: str | None
    readout: Readout | None
    prompts: File | None
    full: bool | None
    lora_rank: int | None
    dtype: str | None
    epochs: int | None
    steps: int | None
    batch_size: int | None
    learning_rate: float | None
    warm_up: int | None
    generations: int | None
    iterations: int | None
    temperature: float | None
    kl: float | None
    reply_tokens: int | None
    reward: Specs | None
    voice_model: str | None
    out: File | None
    config: File | None
    quiet: bool | None
    dry_run: bool | None
    export: File | None
    device: str | None
    trust_remote_code: bool | None
    keep_going: bool | None
    micro_batch: int | None
    save_every: int | None
    max_minutes: float | None
    accelerate: File | None
    vllm: str | None
    vllm_memory: float | None
