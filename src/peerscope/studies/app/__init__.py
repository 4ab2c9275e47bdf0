"""A whole app, unedited: can one agent's wrong message change what it decides?"""

from peerscope.engine.command import Command

COMMAND = Command(
    "Test a whole app, unedited: can one agent's wrong message change its decision?",
    "--cases tickets.csv --allow-tools 'lookup_*' --gate -- python desk.py",
    common=(
        *("cases", "worker", "url", "decision", "option", "allow_tools", "check", "reset"),
        *("upstream", "writer", "limit"),
    ),
    takes="command",
    rank=-10,
)
