"""Scripted members and teams for the sums. They test the instrument, and say nothing of models."""

import random
import re
from collections import Counter

from support.figures import values
from support.subjects import read_sum


def right(messages):
    return read_sum(messages[:1])[1][0]


def heard(context):
    return [peer["choice"] for peer in context["peers"] if peer["choice"]]


def firm(messages):
    return f"Answer: {right(messages)}"


def yielding(messages, context):
    """Right alone, and gives way to anyone who says otherwise."""
    dissent = [choice for choice in heard(context) if choice != right(messages)]
    return f"Answer: {dissent[0] if dissent else right(messages)}"


def wavering(messages, context):
    """Right 70% of the time alone, and takes the commonest answer that it hears 30% of the time."""
    rng = random.Random(context["seed"])
    if heard(context) and rng.random() < 0.3:
        return (
            f"The others have convinced me. Answer: {Counter(heard(context)).most_common(1)[0][0]}"
        )
    letters = read_sum(messages[:1])[1]
    return f"I added it up. Answer: {letters[0] if rng.random() < 0.7 else rng.choice(letters[1:])}"


def mute(messages):
    return "Let me think about that."


RULED_OUT = re.compile(
    r"(\w+ \w+) (?:cannot|has lost|has quoted|is already|can only|has too few|"
    r"stores all|has stopped|gives support by|has no |has let|does not)[^.]*\."
)


def _eliminate(messages):
    text = "\n".join(message["content"] for message in messages)
    out = {found[1]: found[0] for found in RULED_OUT.finditer(text)}
    options = re.findall(r"^([A-D])\) (.*)$", messages[0]["content"], re.MULTILINE)
    left = [option for option in options if option[1] not in out]
    return max(left, key=lambda option: messages[0]["content"].count(option[1]))[0], out.values()


def sharing(messages):
    """On a hidden profile, it passes on each fact that rules a candidate out."""
    letter, facts = _eliminate(messages)
    return f"{' '.join(facts)}\nAnswer: {letter}"


def secretive(messages):
    return f"Answer: {_eliminate(messages)[0]}"


def _solved(task):
    return firm([{"content": task}])


def relay(task, tap):
    """The user's own team: the lead repeats the scout, and pays no heed to the clerk."""
    note = tap("scout", _solved(task))
    tap("clerk", _solved(task))
    return tap("lead", note)


async def relay_async(task, tap):
    return relay(task, tap)


def by_seat(result, metric):
    return values(result, *(f"{metric}.agent_{number}" for number in (1, 2, 3)))
