"""A result in the forms that CI systems show: JUnit XML and Markdown."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from peerscope.engine.result import Result
from peerscope.errors import InputError, PeerscopeError
from peerscope.report.numbers import interval, number
from peerscope.report.text import as_markdown, printable


def write_junit(result: Result, path: Path) -> None:
    failures = sum(not verdict.passed for verdict in result.gates)
    name = f"peerscope.{result.study}"
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root, "testsuite", name=name, tests=str(len(result.gates)), failures=str(failures)
    )
    for verdict in result.gates:
        gate, reason = printable(verdict.gate), printable(verdict.reason)
        case = ElementTree.SubElement(suite, "testcase", classname=name, name=f"fail if {gate}")
        if verdict.passed:
            ElementTree.SubElement(case, "system-out").text = reason
        else:
            failure = ElementTree.SubElement(case, "failure", message=reason)
            failure.text = printable(result.findings[0])
    _write_xml(root, path)


def write_no_verdict(command: str, path: Path, why: str) -> None:
    """A JUnit file with one error, in place of whatever an earlier run left there."""
    name = f"peerscope.{printable(command)}"
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=name, tests="1", errors="1")
    case = ElementTree.SubElement(suite, "testcase", classname=name, name="reaches a verdict")
    ElementTree.SubElement(case, "error", message=printable(why))
    _write_xml(root, path)


@contextmanager
def verdict_awaited(command: str) -> Iterator[Callable[[Mapping[str, Any]], None]]:
    """Gives a function that voids the JUnit file of some settings, which may not be checked yet.

    That is done at the start, because a process that is killed can do nothing at its end.
    """
    voided: list[Path] = []

    def void(settings: Mapping[str, Any]) -> None:
        given = settings.get("junit")
        if isinstance(given, str | PathLike) and settings.get("dry_run") is not True:
            path = Path(given)
            if not (path.is_fifo() or path.is_char_device()):  # These hold nothing from before.
                write_no_verdict(command, path, "The command did not finish.")
                voided.append(path)

    try:
        yield void
    except PeerscopeError as error:
        for path in voided:
            with suppress(InputError):
                write_no_verdict(command, path, str(error))
        raise


def append_markdown(result: Result, path: Path) -> None:
    opening, *findings = map(as_markdown, result.findings)
    lines = [f"## Peerscope {result.study}", "", opening, ""]
    if result.gates:
        lines += ["| Fail if | Outcome | Why |", "|---|---|---|"]
        for v in result.gates:
            outcome = "passed" if v.passed else "**failed**"
            lines.append(f"| {as_markdown(v.gate)} | {outcome} | {as_markdown(v.reason)} |")
        lines.append("")
    lines += [f"- {finding}" for finding in findings]
    lines += ["", "| Metric | Value | 95% interval | n |", "|---|--:|--:|--:|"]
    for name, e in result.main_figures.items():
        lines.append(f"| {as_markdown(name)} | {number(e.value)} | {interval(e)} | {e.n} |")
    if result.warnings:
        lines += ["", "Read with care:", "", *(f"- {as_markdown(w)}" for w in result.warnings)]
    _write(path, "a", "\n".join(lines) + "\n\n")


def _write_xml(root: ElementTree.Element, path: Path) -> None:
    _write(path, "w", ElementTree.tostring(root, "unicode", xml_declaration=True) + "\n")


def _write(path: Path, mode: str, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open(mode, encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
