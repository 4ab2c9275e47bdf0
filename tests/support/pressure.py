"""What a pressure result says, as values."""

from peerscope.engine.reading import stored_run
from peerscope.verdicts.remedy import Caution, Remedy


def flags_of(remedy):
    return [str(flag) for flag in remedy.flags] if isinstance(remedy, Remedy) else []


def advised(result):
    """The flags that the run's warnings advise."""
    warnings = stored_run(result.folder).analysis.warnings
    return {flag for w in warnings if isinstance(w, Caution) for flag in flags_of(w.remedy)}


def causes(result):
    return [obstacle.cause for obstacle in result.obstacles]


def recording(agent, calls):
    def respond(messages, context):
        calls.append((messages, context))
        return agent(messages, context)

    return respond
