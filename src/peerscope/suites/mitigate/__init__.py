"""Mitigations side by side: the base model, prompts, guards, other models and trained ones."""

from peerscope.engine.command import Command, late

COMMAND = Command(
    "Rank guards, prompts and training, and say which is shown to work. With --cases, it tries "
    "guards on a whole app.",
    "hf:ORG/NAME --peers-say evidence --questions workplace --arm mine=prompt.txt",
    common=("arm", "only", "peers_say", "questions", "recipe", "trained"),
    hidden=("mitigation", "guard"),
    table=late(__package__, "section:terminal_table"),
    closing=late(__package__, "section:terminal_install"),
    rank=70,
)
