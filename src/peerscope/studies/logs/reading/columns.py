"""Which column of a table of events is which."""

from collections.abc import Sequence

from peerscope.errors import InputError
from peerscope.studies.logs.config import LogsConfig
from peerscope.tables.table import find_column, flagged_column, name_key, named_column
from peerscope.verdicts.remedy import Flag

GROUP = "group"
SIDES = ("actor", "recipient")
GROUP_NAMES = ("group", "team", "label", "group_name", "group_id")
_PAIRS = (
    ("actor", "recipient"),
    ("sender", "receiver"),
    ("from", "to"),
    ("source", "target"),
    ("src", "dst"),
    ("caller", "callee"),
    ("agent", "destination"),
)
_FORMS = ("{}", "{}_agent", "{}_id", "{}_name", "{}_node", "{}_node_id")
_OPTIONAL = {
    "action": ("action", "action_type", "event_type", "interaction", "event", "type", "kind"),
    "class": ("action_class",),
    "weight": ("weight", "count"),
    "time": ("time", "timestamp", "datetime", "created_at", "date", "ts", "turn", "step", "round"),
    "episode": (
        *("episode", "episode_id", "session", "session_id", "conversation", "conversation_id"),
        *("run", "run_id", "game", "game_id", "trace_id"),
    ),
    "candidates": ("candidates", "available"),
}
_ALIASES = {
    side: [form.format(pair[place]) for form in _FORMS for pair in _PAIRS]
    for place, side in enumerate(SIDES)
}


def known_headings(config: LogsConfig) -> list[str]:
    given = [config.actor, config.recipient, config.action, config.weight, config.time]
    optional = [name for names in _OPTIONAL.values() for name in names]
    groups = [f"{side}_{GROUP}" for side in SIDES]
    return [*filter(None, given), *_ALIASES["actor"], *_ALIASES["recipient"], *optional, *groups]


def attributes(config: LogsConfig) -> list[str]:
    """What must be known of each agent: its group, then each control."""
    return [GROUP, *(f"control {name}" for name in config.control)]


def find_sides(columns: Sequence[str], config: LogsConfig, path: str) -> dict[str, str]:
    """The actor's and the recipient's column, as far as there are any.

    Names that make a pair win, since `source` beside `from` and `to` is seldom an agent.
    """
    usable = free_columns(columns, config, {})
    pairs = [
        (find_column(usable, actor), find_column(usable, recipient))
        for actor, recipient in zip(*_ALIASES.values(), strict=True)
    ]
    paired = next((pair for pair in pairs if all(pair)), (None, None))
    found = {
        side: _given(columns, config, side, path) or column or find_column(usable, *_ALIASES[side])
        for side, column in zip(SIDES, paired, strict=True)
    }
    if found["actor"] and found["actor"] == found["recipient"]:
        raise InputError(
            f"{path}: {found['actor']!r} cannot be both the actor and the recipient. "
            "Name two columns with --actor and --recipient."
        )
    return {side: column for side, column in found.items() if column}


def find_roles(
    columns: Sequence[str], found: dict[str, str], config: LogsConfig, path: str
) -> dict[str, str]:
    """Add a column for each other role that has one. `actor group` is the actor's group."""
    roles = dict(found)
    for role in _OPTIONAL:
        if given := _given(columns, config, role, path):
            roles[role] = given
    for attribute in attributes(config):
        free = free_columns(columns, config, roles)
        for side in SIDES:
            given = _given(columns, config, f"{side}_{GROUP}", path) if attribute == GROUP else None
            if column := given or _attribute(free, side, found[side], names_of(attribute, config)):
                roles[f"{side} {attribute}"] = column
    for role, aliases in _OPTIONAL.items():
        free = free_columns(columns, config, roles)
        if role not in roles and (column := find_column(free, *aliases)):
            roles[role] = column
    return roles


def names_of(attribute: str, config: LogsConfig) -> Sequence[str]:
    if attribute != GROUP:
        return [attribute.removeprefix("control ")]
    return [config.group_by] if config.group_by else GROUP_NAMES


def _attribute(columns: Sequence[str], side: str, own: str, names: Sequence[str]) -> str | None:
    """The column for one side's attribute. A bare `group` or `team` is the actor's."""
    owners = (own, *_ALIASES[side])
    aliases = [
        form.format(owner, name)
        for name in names
        for form in ("{0}_{1}", "{1}_{0}")
        for owner in owners
    ]
    return find_column(columns, *aliases, *(names[:2] if side == "actor" else ()))


def free_columns(columns: Sequence[str], config: LogsConfig, roles: dict[str, str]) -> list[str]:
    ignored = {name_key(named_column(columns, name) or name) for name in config.ignore}
    return [c for c in columns if name_key(c) not in ignored and c not in roles.values()]


def _given(columns: Sequence[str], config: LogsConfig, role: str, path: str) -> str | None:
    return flagged_column(path, columns, getattr(config, role, None), str(Flag(role)))
