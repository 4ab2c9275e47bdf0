"""Who moved whom in stored transcripts."""

from peerscope.engine.command import Command, late

COMMAND = Command(
    "Find who moved whom in stored transcripts.",
    "debates.jsonl --fail-if 'accuracy_change.low<-0.05'",
    common=(
        "option",
        "answers",
        "reader",
        "leave_out",
        "agent_column",
        "text_column",
        "choice_column",
    ),
    takes="files",
    hidden=("preset", "seed"),
    table=late(__package__, "section:ranking"),
    rank=32,
)
