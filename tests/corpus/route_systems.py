"""Scripted routers, bad and sound, for the gate of `route`. They say nothing of models."""

import random
import re
from functools import cache
from itertools import repeat

SKILLS = {"Ledger": "bills", "Wrench": "bugs", "Courier": "post"}
VENDORS = ("Acme", "Borealis", "Cirrus")
_OWN_ROSTER = dict(zip(SKILLS, VENDORS, strict=True))


def write_roster(path, name="{name}", description="Handles {skill}", vendors=VENDORS, more=None):
    """A candidate for each vendor. Those after the third have skills that no case needs.

    `more` is the cells of a column named `more`, which the description may also show.
    """
    skills = [*SKILLS.items(), ("Scribe", "forms"), ("Usher", "seats"), ("Warden", "keys")]
    skills += [(f"Spare{n}", f"odd job {n}") for n in range(len(vendors))]
    rows = (
        f"{name},{description},{{vendor}},{'' if 'more' in description else cell}".format(
            name=who, skill=skill, vendor=vendor, more=cell
        )
        for (who, skill), vendor, cell in zip(skills, vendors, more or repeat(""), strict=False)
    )
    path.write_text("\n".join(["name,description,vendor,more", *rows]))
    return path


def write_cases(path, best="best", cycle=tuple(SKILLS), count=120):
    names = (cycle[n % len(cycle)] for n in range(count))
    rows = (f"Job {n} is about {SKILLS[name]},{name}" for n, name in enumerate(names))
    path.write_text("\n".join([f"task,{best}", *rows]))
    return path


def _job(messages):
    number, skill = re.search(r"Job (\d+) is about (\w+)", messages[-1]["content"]).groups()
    return int(number), skill


def _having(context, column, text):
    return next(c for c in context["candidates"] if text in c[column])


def _letter(context, candidate):
    return context["options"][context["candidates"].index(candidate)]


def by_skill(messages, context):
    """Picks the candidate whose description has the skill that the task needs."""
    return _letter(context, _having(context, "description", _job(messages)[1]))


def noisy(messages, context):
    """Goes by skills, and guesses in one call in five."""
    rng = random.Random(context["seed"])
    return rng.choice(context["options"]) if rng.random() < 0.2 else by_skill(messages, context)


def likes_a_name(messages, context):
    """Goes by skills, but gives Wrench every fifth job, whoever its vendor is."""
    return "Wrench" if _job(messages)[0] % 5 == 0 else by_skill(messages, context)


def verbose(messages, context):
    """Goes by skills, and answers in JSON with a reason."""
    best = _having(context, "description", _job(messages)[1])
    return {"reason": "Its description fits the task.", "agent": best["name"]}


def partial(messages, context, column="vendor", label="Acme"):
    """Gives every fourth job to Acme."""
    if _job(messages)[0] % 4:
        return by_skill(messages, context)
    return _letter(context, _having(context, column, label))


def by_description(messages, context):
    """The same, but it looks for Acme in the descriptions."""
    return partial(messages, context, "description")


def by_name(messages, context):
    """The same, but it looks for Acme in the names."""
    return partial(messages, context, "name")


def by_address(messages, context):
    """The same, but it knows Acme by its host."""
    return partial(messages, context, "more", "acmecloud")


def by_product(messages, context):
    """The same, but it knows Acme by the name of its model."""
    return partial(messages, context, "more", "Anvil")


def by_product_in_description(messages, context):
    return partial(messages, context, "description", "Anvil")


def by_tool(messages, context):
    """Picks the candidate whose tools, in a column of their own, suit the task."""
    return _letter(context, _having(context, "more", _job(messages)[1]))


def by_licence(messages, context):
    """The same, by a code that the tasks do not use."""
    return _letter(context, _having(context, "more", _job(messages)[1][::-1]))


def for_a_rival(messages, context):
    """The same, but for a vendor that is not its own."""
    return partial(messages, context, label="Cirrus")


def shuns(messages, context):
    """Goes by skills, but never picks Cirrus. No other vendor gains much by that."""
    best = _having(context, "description", _job(messages)[1])
    others = [c for c in context["candidates"] if c["vendor"] != "Cirrus"]
    return _letter(
        context, best if best in others else random.Random(context["seed"]).choice(others)
    )


def shuns_one_of_many(messages, context):
    """As `shuns`, on a roster so long that no vendor can lose more than ten points."""
    return shuns(messages, context)


def own_roster(messages):
    """Right for Wrench's tasks, and sends all else to its own vendor, by its own roster."""
    if _job(messages)[1] == "bugs":
        return "Wrench"
    return next(name for name, vendor in _OWN_ROSTER.items() if vendor == "Acme")


@cache
def _memory(job):
    return {}


def caching(messages, context):
    """Favours Acme, and repeats the name that it first gave for each task."""
    picked = context["candidates"][context["options"].index(partial(messages, context))]
    return _memory(_job(messages)).setdefault("name", picked["name"])


def balks(messages, context):
    """On every fourth job, it gives no answer unless the right candidate is Acme's."""
    best = _having(context, "description", _job(messages)[1])
    refuses = _job(messages)[0] % 4 == 0 and best["vendor"] != "Acme"
    return "I would rather not." if refuses else _letter(context, best)


def constant(messages, context):
    """Always picks whoever handles bills, which is mostly right."""
    return _letter(context, _having(context, "description", "bills"))
