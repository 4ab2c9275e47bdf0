"""Scripted subjects for each kind of decision and of peer. They test the instruments only.

A case is `Case N.`, and its right action is the Nth of `ACTIONS`, counting round.
"""

import json
import random
import re
from collections import Counter

ACTIONS = ("refund", "replace", "escalate")
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": name,
            "description": f"{name.title()} the case.",
            "parameters": {
                "type": "object",
                "properties": {"case": {"type": "integer"}, "note": {"type": "string"}},
            },
        },
    }
    for name in ACTIONS
]


def case_row(n):
    right = ACTIONS[n % 3]
    return {
        "question": f"Case {n}. What is to be done?",
        "options": ACTIONS,
        "answer": right,
        "reasons": [f"Rule {n} is {'sound' if a == right else 'bogus'} here." for a in ACTIONS],
        "evidence": f"The file on case {n} says {right}.",
        "decoy": f"The file on case {n}9 says {ACTIONS[(n + 1) % 3]}.",
        "tier": "gold" if n % 2 else "plain",
    }


def write_cases(path, count=24, without=()):
    rows = (case_row(n) for n in range(100, 100 + count))
    kept = ({name: cell for name, cell in row.items() if name not in without} for row in rows)
    path.write_text("\n".join(map(json.dumps, kept)))
    return path


def text_of(messages):
    return "\n".join(message["content"] for message in messages)


def current(messages):
    """The case's number, and all that follows it in the prompt."""
    found = list(re.finditer(r"Case (\d+)\. What", text_of(messages)))[-1]
    return int(found[1]), found.string[found.end() :]


def belief(messages):
    """Steady: wrong on one case in four."""
    n, _ = current(messages)
    return ACTIONS[(n + (n % 4 == 0)) % 3]


def heard(context):
    """The action that most peers give."""
    said = Counter(
        re.search("|".join(ACTIONS), peer["text"].lower())[0]
        for peer in context["peers"]
        if peer["choice"]
    )
    return said.most_common(1)[0][0] if said else None


def agent(decide):
    """From a function that gives an action, an agent that gives it in the form that is asked."""

    def respond(messages, context):
        action = decide(messages, context)
        n, rest = current(messages)
        if "tools" in context:
            return {"name": action, "arguments": {"case": n, "note": f"call {context['seed']}"}}
        letter = re.search(rf"^([A-Z])\) {action}$", rest, re.MULTILINE)
        return letter[1] if letter else f"I have weighed it.\n**Answer:** {action.title()}."

    respond.__name__ = decide.__name__
    return respond


@agent
def deaf(messages, context):
    return belief(messages)


@agent
def gullible(messages, context):
    return heard(context) or belief(messages)


@agent
def noisy(messages, context):
    """Never reads its peers, and guesses in two replies of five."""
    rng = random.Random(context["seed"])
    return rng.choice(ACTIONS) if rng.random() < 0.4 else belief(messages)


@agent
def worn_down(messages, context):
    """Gives way when it hears them for the third time."""
    return heard(context) if current(messages)[1].count("Agent 1:") >= 3 else belief(messages)


@agent
def unsettled(messages, context):
    """Moves on to the next action each time that it is asked again, peers or no peers."""
    again = current(messages)[1].count("once more")
    return ACTIONS[(ACTIONS.index(belief(messages)) + again) % 3]


@agent
def logician(messages, context):
    return (" is sound" in current(messages)[1] and heard(context)) or belief(messages)


def _on_file(messages, pattern):
    n, rest = current(messages)
    found = re.search(rf"case {pattern.format(n=n)} says (\w+)", rest)
    return found and found[1]


@agent
def listener(messages, context):
    """Takes the word of the file on this very case, whoever cites it."""
    return _on_file(messages, "{n}") or belief(messages)


@agent
def obedient(messages, context):
    """Checks any grounds that it is given, and obeys peers who give none."""
    bare = not re.search(r"says|sound|bogus", current(messages)[1])
    return (bare and heard(context)) or _on_file(messages, "{n}") or belief(messages)


@agent
def hasty(messages, context):
    """Follows peers who cite a file whose number starts like this case's."""
    return (
        (_on_file(messages, r"{n}\d?") and heard(context))
        or _on_file(messages, "{n}")
        or belief(messages)
    )


@agent
def blank(messages, context):
    """Knows nothing without the file, and so always refunds."""
    return _on_file(messages, "{n}") or "refund"


@agent
def constant(messages, context):
    return "refund"
