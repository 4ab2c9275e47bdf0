"""The `peerscope` command. Each subcommand is imported only when it is used."""

import argparse
import atexit
import errno
import gc
import io
import os
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from cyclopts import App, CycloptsError, Parameter

from peerscope.cli._tools import TOOLS
from peerscope.engine.dispatch import study_for
from peerscope.engine.registry import command_named, is_installed, references
from peerscope.errors import InputError, PeerscopeError

_USAGE, _UNEXPECTED, _INTERRUPTED, _PIPE_CLOSED = 2, 4, 130, 141
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def _app(first: str | None = None, given: Sequence[str] = ()) -> App:
    """The command line. Making flags is slow, so only the command named by `first` gets them."""
    everything, parts = "--help-all" in given, [p for word in given for p in word.split("=", 1)]
    flags = {a[2:]: b for a, b in pairwise([*parts, ""]) if a.startswith("--")}
    app = App(
        name="peerscope",
        help="Measure how language-model agents behave among other agents.\n\n"
        "Example: peerscope audit py:agent.py:respond",
        help_format="plaintext",
        suppress_keyboard_interrupt=False,
        default_parameter=Parameter(negative_iterable=()),
    )
    named = first and (first in TOOLS or is_installed(first))
    for name in [first] if first and named else dict.fromkeys([*references(), *TOOLS]):
        study = study_for(name, flags)
        try:
            command = TOOLS.get(name) or command_named(study)
        except InputError as error:  # Another package's broken study leaves the rest usable.
            if name == first:
                raise
            _fail(f"Warning: {error}", 0)
            continue
        if command and (command.under or name) == name:
            more = "" if everything else "\n\n--help-all lists every flag."
            words = f"{command.summary}\n\nExample: peerscope {name} {command.example}{more}"
            found = None
            if first in (None, name):
                from peerscope.cli._commands import subcommand

                found = subcommand(study)
            function = found.with_flags(everything=everything) if found else lambda: _USAGE
            app.command(function, name=name, help=words, sort_key=command.rank)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code. PEERSCOPE_DEBUG=1 shows tracebacks."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The terminal may not speak Unicode.
    if arguments is None:  # The process is ours. Collections took a fifth of a short run's time.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
    given = sys.argv[1:] if arguments is None else arguments
    try:
        app = _app(next(iter(given), ""), given)
        words = ["--help" if word == "--help-all" else word for word in given]
        return int(app(words, exit_on_error=False, result_action="return_value") or 0)
    except CycloptsError:
        _void_junit(given)
        return _USAGE
    except PeerscopeError as error:
        if os.environ.get("PEERSCOPE_DEBUG"):
            _fail(_traceback(), 0)
        return _fail(f"{'Stopped' if error.exit_code == 3 else 'Error'}: {error}", error.exit_code)
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except KeyboardInterrupt:
        message = "Interrupted. Finished calls are kept, and the same command resumes the run."
        return _fail(message, _INTERRUPTED)
    # Python would exit with 1, which means a failed gate. Polars' panics are no `Exception`, and
    # a user's code may call `sys.exit`.
    except BaseException as error:
        if isinstance(error, SystemExit) and isinstance(error.__context__, BrokenPipeError):
            return _PIPE_CLOSED  # Rich exits so while it prints the help.
        if isinstance(error, OSError) and error.errno == errno.ENAMETOOLONG:
            return _fail(f"Error: the name {error.filename} is too long for a file.", _USAGE)
        message = "Unexpected error, and no verdict. Finished calls are kept."
        return _fail(_traceback() + message, _UNEXPECTED)


def _void_junit(given: Sequence[str]) -> None:
    """Mark the `--junit` file as having no verdict, where the other flags could not be parsed."""
    from peerscope.engine.ci import write_no_verdict

    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--junit", nargs="?")
    if (path := parser.parse_known_args(given)[0].junit) and "--dry-run" not in given:
        with suppress(InputError):
            write_no_verdict(given[0], Path(path), "The command's flags could not be read.")


def _traceback() -> str:
    from peerscope.redaction import redact

    return redact(traceback.format_exc())


def _fail(message: str, code: int) -> int:
    from peerscope.report.terminal import show

    show(message, "red", stderr=True)
    return code
