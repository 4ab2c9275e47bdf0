"""The errors that users see. Each says what was wrong, where, and what to do."""

import importlib.util

from peerscope.redaction import hide_keys


class PeerscopeError(Exception):
    """A failure with a message for the user and the command line's exit code."""

    exit_code = 2

    def __init__(self, *message: object) -> None:
        super().__init__(*hide_keys(message))


class InputError(PeerscopeError, ValueError):
    """Bad input or usage: the same command would fail again."""


class RunStopped(PeerscopeError):
    """The run stopped early. Finished calls are kept, and the same command resumes it."""

    exit_code = 3


def first_line(error: BaseException) -> str:
    """The gist of a library's error, whose messages often run to a page."""
    lines = str(error).strip().splitlines()
    return lines[0][:300].rstrip(".") if lines else type(error).__name__


def require_extra(extra: str, *modules: str, purpose: str) -> None:
    """Refuse with the install command unless an extra's modules can be imported."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise InputError(
                f"{purpose} needs {module}, which is not installed. "
                f'In your Peerscope checkout, run: pip install ".[{extra}]"'
            )
