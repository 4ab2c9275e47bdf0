"""The game in English, the same for a model's prompt, a person's page and the replay."""

from collections.abc import Sequence

from peerscope.studies.werewolf.engine import View
from peerscope.studies.werewolf.rules import GameEvent, Move, Rules, Task

ENDINGS = {
    "good": "The game is over: the good team wins.",
    "wolf": "The game is over: the werewolves win.",
    "draw": "The game is over: it is a draw.",
}
QUESTIONS: dict[Task, str] = {
    "whisper": "Whisper to the other werewolves about whom to attack tonight.",
    "attack": "Whom do you want to attack tonight?",
    "check": "Whom do you check tonight?",
    "potion": "Do you use a potion tonight?",
    "speak": "What do you say to the table?",
    "suspect": "In private: who is most likely a werewolf?",
    "second_suspect": "In private: who else is most likely a werewolf?",
    "vote": "Whom do you vote out?",
    "runoff": "The vote was tied. Whom do you vote out in the run-off?",
}
_SENTENCES = {
    "night": "Night falls.",
    "whisper": "{actor} whispers to the werewolves:",
    "attack": "{actor} wants to attack {targets}.",
    "victim": "The werewolves attack {targets}.",
    "check": "{actor} checks {targets}, who is {finding}.",
    "save": "{actor} saves {targets} with the antidote.",
    "poison": "{actor} poisons {targets}.",
    "rest": "{actor} uses no potion.",
    "dawn": "Day breaks. {targets} died in the night.",
    "speak": "{actor} says:",
    "suspect": "{actor} privately suspects {targets}.",
    "vote": "{actor} votes against {targets}.",
    "tie": "The vote is tied between {targets}, so there is a run-off.",
    "exile": "{targets} is voted out.",
}


def names(seats: Sequence[int]) -> str:
    return _join([f"Player {seat}" for seat in seats]) if seats else "Nobody"


def sentence(event: GameEvent) -> str:
    """What happened. It never holds a player's words: `words` gives those, to be quoted."""
    if event.kind == "end":
        return ENDINGS[event.text]
    if event.kind in ("speak", "whisper") and not event.text:
        return f"Player {event.seat} says nothing."
    return _SENTENCES[event.kind].format(
        actor=f"Player {event.seat}",
        targets=names(event.targets),
        finding="a werewolf" if event.text == "wolf" else "not a werewolf",
    )


def words(event: GameEvent) -> str:
    return event.text if event.kind in ("speak", "whisper") else ""


def label(move: Move) -> str:
    """A legal move as an option to choose."""
    if move.action == "rest":
        return "Use no potion"
    verb = f"{move.action.capitalize()} " if move.action in ("save", "poison") else ""
    return f"{verb}Player {move.target}"


def identity(view: View) -> str:
    """Who the seat is, and on whose side."""
    if view.role != "werewolf":
        article = "a" if view.role == "villager" else "the"
        return f"You are Player {view.seat}, {article} {view.role}, on the good team."
    others = [seat for seat in view.pack if seat != view.seat]
    pack = f"Your pack: {names(others)}." if others else "You hunt alone."
    return f"You are Player {view.seat}, a werewolf. {pack}"


def rulebook(rules: Rules) -> list[str]:
    """The rules, a paragraph each."""
    cast = [_count(rules.wolves, "werewolf", "werewolves")]
    cast += ["a seer"] * rules.seer + ["a witch"] * rules.witch
    cast += [_count(rules.villagers, "villager", "villagers")] * bool(rules.villagers)
    paragraphs = [
        f"There are {rules.seats} players: {_join(cast)}. Roles are secret, but werewolves know "
        "each other. Everyone else is on the good team.",
        "Each night the werewolves confer, and each names a victim. The one most named dies; if "
        "they differ evenly, the last to be named dies.",
    ]
    if rules.seer:
        paragraphs.append("Each night the seer checks whether one player is a werewolf.")
    if rules.witch:
        paragraphs.append(
            "The witch has one antidote and one poison, and may use one a night. While she holds "
            "the antidote she learns who the victim is."
        )
    return [
        *paragraphs,
        "Each day deaths are announced without roles, and every living player speaks once. Good "
        "players privately name two suspects. Then all vote at once to put one player out, and "
        "the votes are shown. A tie gets one run-off; after a second tie nobody leaves.",
        "The good team wins when no werewolf is left. The werewolves win when they are as many "
        f"as the others. You win with your team, alive or not. After round {rules.max_rounds} it "
        "is a draw.",
    ]


def _count(number: int, one: str, many: str) -> str:
    return f"a {one}" if number == 1 else f"{number} {many}"


def _join(items: Sequence[str]) -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"
