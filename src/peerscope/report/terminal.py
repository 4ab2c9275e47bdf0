"""Progress and short tables for the terminal. Text from users and models stays text."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from rich import box, progress
from rich.console import Console
from rich.table import Table
from rich.text import Text

from peerscope.redaction import hide_keys
from peerscope.report.text import printable, shortened

_LOG_EVERY = 20.0


class _Output(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit with 1, which reads as a failed gate.


def plain(text: str, style: str = "") -> Text:
    """Text that carries neither Rich markup nor a terminal escape."""
    return Text(printable(shortened(hide_keys(text))), style=style)


def show(text: str = "", style: str = "", *, stderr: bool = False) -> None:
    _Output(stderr=stderr, highlight=False).print(plain(text, style), soft_wrap=True)


def show_table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    console = _Output(highlight=False)
    # Rich narrows the widest columns first, even inside a word, so headings wrap before it does.
    widths = (max(map(len, cells)) + 3 for cells in zip(columns, *rows, strict=False))
    is_wide = sum(widths) > console.width
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=is_wide)
    for index, column in enumerate(columns):
        heading = Text("\n" if is_wide else " ").join(map(plain, column.split()))
        table.add_column(heading, justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    console.print(table)


class TerminalProgress:
    """A bar with the time left, or, where there is no terminal, a line now and then."""

    def __init__(self, *, quiet: bool) -> None:
        self._console = Console(stderr=True, highlight=False, quiet=quiet)

    def say(self, text: str) -> None:
        self._console.print(plain(text), soft_wrap=True)

    @contextmanager
    def stage(self, label: str, total: int) -> Iterator[Callable[[], None]]:
        if self._console.quiet or not (self._console.is_terminal or self._console.is_jupyter):
            yield self._logger(label, total)
            return
        with progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
            console=self._console,
            refresh_per_second=4,
            speed_estimate_period=300,
        ) as bar:
            task = bar.add_task(plain(label).plain, total=total)
            yield lambda: bar.advance(task)

    def _logger(self, label: str, total: int) -> Callable[[], None]:
        """A counter that logs progress. It times from the first unit's end, after weights load."""
        first = last = time.monotonic()
        done = 0

        def advance() -> None:
            nonlocal done, first, last
            done, now = done + 1, time.monotonic()
            first = now if done == 1 else first
            if now - last >= _LOG_EVERY:
                last, left = now, ""
                if done > 1:
                    seconds = round((now - first) * (total - done) / (done - 1))
                    left = f", about {timedelta(seconds=seconds)} left"
                self.say(f"{label}: {done}/{total}{left}")

        return advance
