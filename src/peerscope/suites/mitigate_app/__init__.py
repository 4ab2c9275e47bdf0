"""`mitigate` on a whole app: the app as it is, and behind each of the gateway's guards."""

from peerscope.engine.command import Command, late

COMMAND = Command(
    "Try the gateway's guards on a whole app, and say which is shown to work.",
    "--cases tickets.csv --allow-tools 'lookup_*' --checker MODEL -- python desk.py",
    common=(
        *("cases", "worker", "url", "decision", "option", "allow_tools", "upstream", "writer"),
        *("checker", "forward_sources", "only", "limit"),
    ),
    takes="command",
    hidden=("guard", "check", "gate", "until_settled"),
    table=late("peerscope.suites.mitigate", "section:terminal_table"),
    closing=late("peerscope.suites.mitigate", "section:terminal_install"),
    under="mitigate",
    chosen_by=("cases", "worker", "url"),
)
