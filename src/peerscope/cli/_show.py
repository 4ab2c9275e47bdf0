"""Print what the API returns, and give the command's exit code."""

import json
from collections import Counter
from collections.abc import Iterable
from string import ascii_uppercase
from typing import TYPE_CHECKING

from peerscope.engine.command import Command
from peerscope.report.numbers import count, interval, number
from peerscope.report.terminal import show, show_table
from peerscope.training.recipes import RECIPES

if TYPE_CHECKING:
    from peerscope.api import QuestionsResult, Result, Trained

_GATE_FAILED = 1
_EXAMPLES, _DOMAINS = 3, 8
_DRY_RUN = "Dry run: no model was asked and nothing was written."


def warnings(texts: Iterable[str], *, stderr: bool = False) -> None:
    for text in texts:
        show(f"Warning: {text}", "yellow", stderr=stderr)


def result(result: "Result", command: Command | None = None) -> int:
    """A run's verdicts and main figures, with any table or closing text of its command."""
    if result.forecasts:
        _forecasts(result)
        return 0
    if opening := result.opening:
        show(opening.answer, "bold")
        for sentence in filter(None, [*opening.support, opening.step]):
            show(sentence)
    if command and command.table:
        headings, *rows = command.table(result)
        show_table(headings, rows)
    if figures := result.main_figures.items():
        show_table(
            ("Metric", "Value", "95% interval", "n"),
            [(name, number(e.value), interval(e), f"{e.n:,}") for name, e in figures],
        )
    warnings(result.further_warnings)
    spent = result.spent
    if spent.new_calls or spent.reused_calls:
        cost = "" if spent.cost is None else f", costing {spent.cost:.4g}"
        show(f"Calls: {spent.new_calls:,} new{cost}, {spent.reused_calls:,} reused.")
    for stop in result.stops:
        show(str(stop))
    for passed, gates, reason in result.joined_gates:
        outcome, style = ("passed", "green") if passed else ("FAILED", "bold red")
        show(f"Gate {', '.join(gates)} {outcome}{': ' if reason else '.'}{reason}", style)
    show(f"Report: {result.report}")
    if command and command.closing and (text := command.closing(result)):
        show(f"\n{text}")
    return 0 if result.passed else _GATE_FAILED


def _forecasts(result: "Result") -> None:
    for forecast in result.forecasts:
        for note in forecast.notes:
            show(note)
        case = f"If it is read by {forecast.readout}" if len(result.forecasts) > 1 else "In all"
        cost = "" if forecast.cost is None else f", costing {forecast.cost:.4g}"
        show(
            f"{case}: about {count(forecast.calls, 'call')}, {forecast.input_tokens:,} input "
            f"tokens and {forecast.output_tokens:,} output tokens{cost}."
        )
        if (most := forecast.most_output_tokens) > forecast.output_tokens:
            cost = "" if forecast.most_cost is None else f", for a cost of {forecast.most_cost:.4g}"
            show(f"Long replies or reasoning could raise the output to {most:,} tokens{cost}.")
        if forecast.fewest_calls < forecast.calls:
            show(f"It may be settled after as few as {count(forecast.fewest_calls, 'call')}.")
        if forecast.cached_input_cost is not None:
            show(
                f"Up to {forecast.cached_tokens:,} input tokens repeat the start of an earlier "
                f"prompt. If the server caches them all, the input costs "
                f"{forecast.cached_input_cost:.4g}."
            )
    show("Dry run: nothing was written." if result.forecasts[0].notes else _DRY_RUN)


def questions(read: "QuestionsResult", *, as_json: bool) -> int:
    """The first few questions and how they were read, or all of them as JSON."""
    if as_json and read.questions:
        _how_read(read, stderr=True)
        rows = (
            {"question": q.text, "options": q.options, "answer": q.answer} for q in read.questions
        )
        print("[\n" + ",\n".join(map(json.dumps, rows)) + "\n]")
        return 0 if read.run is None or read.run.passed else _GATE_FAILED
    for question in read.questions[:_EXAMPLES]:
        show(question.text)
        for index, option in enumerate(question.options):
            right = index == question.answer
            show(f"{'*' if right else ' '} {ascii_uppercase[index]}) {option}", "green" * right)
        show()
    if read.questions:
        _how_read(read, stderr=False)
    code = result(read.run) if read.run else 0
    if read.run and read.questions:
        show(f"Review {read.source}, then give it to --questions.", "bold")
    return code


def _how_read(read: "QuestionsResult", *, stderr: bool) -> None:
    sizes = sorted({len(question.options) for question in read.questions})
    options = f"{sizes[0]} to {sizes[-1]}" if len(sizes) > 1 else sizes[0]
    total = count(len(read.questions), "question")
    show(f"{read.source}: {total} with {options} options.", "bold", stderr=stderr)
    domains = Counter(question.domain for question in read.questions)
    if list(domains) != ["Other"]:
        listed = ", ".join(f"{name} {n:,}" for name, n in domains.most_common(_DOMAINS))
        more = f" and {len(domains) - _DOMAINS} more" if len(domains) > _DOMAINS else ""
        show(f"Domains: {listed}{more}.", stderr=stderr)
    for note in read.notes:
        show(note, stderr=stderr)
    if read.skipped:
        heading = f"Left out {count(len(read.skipped), 'row')}:"
        show("\n  ".join([heading, *read.skipped]), "yellow", stderr=stderr)


def recipes() -> None:
    """The recipes' names, and what each word in them means."""
    from peerscope.training.methods import method_of

    words = {k: v for recipe in RECIPES for k, v in method_of(recipe).MEANINGS.items()}
    show("\n".join(RECIPES))
    show("".join(f"\n{word:<11} {meaning}" for word, meaning in words.items()))


def trained(done: "Trained", model: str) -> None:
    warnings(done.warnings)
    if work := done.forecast:
        show(f"About {done.rows:,} rows, after {work.calls:,} calls to measure beliefs.")
        if work.steps:
            memory = f", in at least {work.memory / 2**30:,.1f} GiB" if work.memory else ""
            show(f"Training takes about {work.steps:,} steps over {work.tokens:,} tokens{memory}.")
        show(_DRY_RUN)
    elif done.exported:
        show(f"Wrote {done.rows:,} rows to {done.exported}.")
    else:
        show(f"Trained {done.recipe} on {done.rows:,} rows. Model: {done.model}", "bold")
        show(f"Measure it: peerscope mitigate {model} --trained {done.folder}")
