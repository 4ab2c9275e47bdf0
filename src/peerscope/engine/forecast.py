"""`--dry-run`: carry out the real plan on stand-ins that choose at random, and count."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

from peerscope.engine.collect import budget_of, header_of, may_stop
from peerscope.engine.participants import carry_out, closing, open_models
from peerscope.engine.plan import Plan
from peerscope.engine.result import Forecast
from peerscope.engine.settings import ModelConfig, RunOptions, StudyConfig
from peerscope.models.base import ANSWER_TOKENS, THINKING_TOKENS, Model, Reply, Request, Usage
from peerscope.models.uniform import Uniform
from peerscope.runs.batches import batch_api_of
from peerscope.runs.budget import BATCH_FACTOR, Budget, rough_input_tokens
from peerscope.runs.journal import Journal
from peerscope.runs.run import Run
from peerscope.runs.tasks import run_to_end

_FREE_TEXT = "word " * 50
_BLOCK = 64
"""Characters that a prefix cache keeps as one. It is 16 tokens in vLLM."""


class _StandIn(Uniform):
    def __init__(self, model: Model, *, scores: bool, batch: bool) -> None:
        self.price_factor = BATCH_FACTOR if batch and batch_api_of(model) else 1.0
        self.identity = f"{model.identity} {scores=}"
        self.profile = model.profile
        self.capabilities = replace(
            model.capabilities, scores=model.capabilities.scores if scores else "none"
        )
        self._prefixes: set[int] = set()
        self._used, self._caps = Usage(), 0

    def counted(self, readout: str) -> Forecast:
        used = self._used
        tokens = Forecast(readout, 0, used.input_tokens, cached_tokens=used.cached_tokens)
        return replace(tokens, output_tokens=used.output_tokens, most_output_tokens=self._caps)

    async def generate(self, request: Request) -> Reply:
        # Free text, such as a speech, comes back in later prompts, so it needs a likely length.
        is_free = not (request.options or request.guesses)
        reply = Reply(_FREE_TEXT) if is_free else await super().generate(request)
        thinks = self.capabilities.reasons and not request.caps_reasoning
        cap = (request.max_tokens or ANSWER_TOKENS) + THINKING_TOKENS * thinks
        self._count(request, min(cap, len(reply.text) // 4 + 1), cap)
        return replace(reply, reasoned=False)

    async def score(self, request: Request) -> Reply:
        self._count(request, 1, 1)
        return await super().score(request)

    def _count(self, request: Request, output_tokens: int, cap: int) -> None:
        """Count a call as a server would whose prefix cache forgets nothing."""
        text = "".join([*map(str, request.tools), *(m.role + m.content for m in request.messages)])
        blocks = (text[end - _BLOCK : end] for end in range(_BLOCK, len(text), _BLOCK))
        prefixes = set(accumulate(map(hash, blocks), lambda start, block: hash((start, block))))
        known, tokens = _BLOCK * len(prefixes & self._prefixes), rough_input_tokens(request)
        self._prefixes |= prefixes
        self._used += Usage(tokens, output_tokens, tokens * known // max(len(text), 1))
        self._caps += cap


class _Tally:
    """Notes the calls made by each look, and is never settled."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self.calls: list[int] = []

    def __call__(self, journal: Journal) -> bool:
        self.calls.append(self._budget.new_calls)
        return False


def forecast(
    study: str, config: StudyConfig, plan: Plan, options: RunOptions
) -> tuple[Forecast, ...]:
    """Whether a server gives scores shows only when it is asked, so it gets both forecasts."""
    with Journal.in_memory() as journal:
        return tuple((_sampled if plan.sample else _counted)(study, config, plan, options, journal))


def _sampled(
    study: str, config: StudyConfig, plan: Plan, options: RunOptions, journal: Journal
) -> list[Forecast]:
    """Run the plan's one unit on the real models, and keep nothing."""
    found, models = [], open_models(plan, config, options)

    async def sample(run: Run) -> None:
        found.extend([await plan.sample(run)] if plan.sample else [])

    journal.set_header(header_of(study, config, plan, models))
    one = replace(plan, collect=sample)
    budget = budget_of(options)
    run_to_end(closing(models, carry_out(one, config, options, models, journal, budget)))
    a_call = budget.used.output_tokens / max(budget.new_calls, 1)
    return [_priced(replace(f, output_tokens=round(a_call * f.calls)), options) for f in found]


def _priced(counted: Forecast, options: RunOptions, factor: float = 1.0) -> Forecast:
    if not (prices := budget_of(options).prices):
        return counted

    def cost(output_tokens: int = 0, cached_tokens: int = 0) -> float:
        return factor * prices.of(Usage(counted.input_tokens, output_tokens, cached_tokens))

    return replace(
        counted,
        input_cost=cost(),
        cached_input_cost=None if options.price_cached is None else cost(0, counted.cached_tokens),
        cost=cost(counted.output_tokens),
        most_cost=cost(counted.most_output_tokens) if counted.most_output_tokens else None,
    )


def _counted(
    study: str,
    config: StudyConfig,
    plan: Plan,
    options: RunOptions,
    journal: Journal,
    *,
    shares: bool = False,
) -> list[Forecast]:
    count = partial(_counted, options=options, journal=journal, shares=plan.shares_calls)
    if plan.sample:  # A child that calls its own provider, which no stand-in would replace.
        return list(forecast(study, config, plan, options))
    if plan.children:
        return _total([(1, count(c.study, c.config, c.plan)) for c in plan.children])
    if plan.scaled:
        whole = replace(plan, scaled=())
        return _total(
            [(n, count(study, config, replace(whole, collect=c))) for n, c in plan.scaled]
        )
    readout = config.readout if isinstance(config, ModelConfig) else "auto"
    quietly = options.model_copy(update={"quiet": True, "keep_going": True})
    models = open_models(plan, config, options)
    unsure = readout == "auto" and any(m.capabilities.scores == "token" for m in models.values())
    forecasts = []
    for name in ("scores", "samples") if unsure else (readout,):
        stand_ins = {
            n: _StandIn(m, scores=name != "samples", batch=options.batch) for n, m in models.items()
        }
        budget = Budget()
        tally = _Tally(budget)
        journal.restart(header_of(study, config, plan, stand_ins), [*models] if shares else [])
        stop = tally if may_stop(plan, options) else None
        run_to_end(carry_out(plan, config, quietly, stand_ins, journal, budget, stop))
        each = [(1, _priced(s.counted(name), options, s.price_factor)) for s in stand_ins.values()]
        fewest = min(tally.calls, default=budget.new_calls)
        forecasts.append(replace(_sum(name, each), calls=budget.new_calls, fewest_calls=fewest))
    return forecasts


def _total(runs: Sequence[tuple[int, Sequence[Forecast]]]) -> list[Forecast]:
    """The weighted sum of several runs' forecasts. A run has two if its readout is unsure."""
    longest = max((run for _, run in runs), key=len)
    return [
        _sum(case.readout, [(weight, run[min(place, len(run) - 1)]) for weight, run in runs])
        for place, case in enumerate(longest)
    ]


def _sum(readout: str, parts: Sequence[tuple[int, Forecast]]) -> Forecast:
    sums: dict[str, Any] = {"calls": 0, "input_tokens": 0}
    for weight, part in parts:
        for name, value in vars(part).items():
            if isinstance(value, int | float):
                sums[name] = sums.get(name, 0) + weight * value
    notes = dict.fromkeys(note for _, part in parts for note in part.notes)
    return Forecast(readout, **sums, notes=tuple(notes))
