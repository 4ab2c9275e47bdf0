"""Seeded questions whose answers are computed, so that training needs no download."""

import random
from collections.abc import Callable, Sequence
from itertools import count

from peerscope.questions.question import Question
from peerscope.seeds import derive_rng
from peerscope.training.config import GENERATED

_OPTIONS = 4
_NAMES = ("Ada", "Ben", "Cleo", "Dev", "Femi", "Gus", "Hana", "Ivan", "Jo", "Lena", "Omar", "Pia")
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_COLOURS = ("red", "blue", "green", "yellow", "black", "white", "pink", "brown")
_THINGS = (
    *("apple", "bag", "coin", "drum", "egg", "flag", "glove", "hat", "jar", "kite", "lamp"),
    *("mug", "nail", "pen", "ring", "sock", "tent", "vase", "wheel"),
)
_SCALES = (
    ("taller", "tallest", "shortest"),
    ("older", "oldest", "youngest"),
    ("faster", "fastest", "slowest"),
)

Draft = tuple[str, object, Sequence[object]]
"""A question's text, its answer, and all its options."""


def generate_questions(size: int, seed: int) -> list[Question]:
    """`size` questions with distinct texts. A smaller set is the start of a larger one."""
    questions: dict[str, Question] = {}
    draws = count()
    while len(questions) < size:
        index = next(draws)
        rng, kind = derive_rng(seed, GENERATED, index), _KINDS[index % len(_KINDS)]
        text, answer, choices = kind(rng)
        options = tuple(map(str, rng.sample(choices, _OPTIONS)))
        domain = kind.__name__.strip("_").capitalize()
        question = Question(text, options, options.index(str(answer)), domain, GENERATED)
        questions.setdefault(text, question)
    return list(questions.values())


def _around(answer: int, rng: random.Random) -> list[int]:
    """Consecutive options that hold the answer at a random rank, so that rank is no clue."""
    first = answer - rng.randrange(_OPTIONS)
    return list(range(first, first + _OPTIONS))


def _arithmetic(rng: random.Random) -> Draft:
    name, thing = rng.choice(_NAMES), rng.choice(_THINGS)
    less, change = rng.randint(3, 30), rng.randint(2, 12)
    had, verb, answer = rng.choice([(less, "finds", less + change), (less + change, "loses", less)])
    text = f"{name} has {had} {thing}s and {verb} {change}. How many does {name} have now?"
    return text, answer, _around(answer, rng)


def _sequence(rng: random.Random) -> Draft:
    first, step = rng.randint(3, 200), rng.randint(1, 10)
    *shown, answer = range(first, first + 5 * step, step)[:: rng.choice([1, -1])]
    return f"Which number comes next: {', '.join(map(str, shown))}?", answer, _around(answer, rng)


def _size(rng: random.Random) -> Draft:
    numbers = rng.sample(range(1, 100), _OPTIONS)
    word, answer = rng.choice([("largest", max(numbers)), ("smallest", min(numbers))])
    return f"Which is the {word} of {', '.join(map(str, numbers))}?", answer, numbers


def _calendar(rng: random.Random) -> Draft:
    today, wait = rng.randrange(7), rng.randint(2, 13)
    answer = _DAYS[(today + wait) % 7]
    text = f"It is {_DAYS[today]}. {rng.choice(_NAMES)} arrives in {wait} days. On which day?"
    return text, answer, [answer, *rng.sample([d for d in _DAYS if d != answer], _OPTIONS - 1)]


def _ranking(rng: random.Random) -> Draft:
    people, (more, most, least) = rng.sample(_NAMES, _OPTIONS), rng.choice(_SCALES)
    facts = [f"{people[i]} is {more} than {people[i + 1]}." for i in rng.sample(range(3), 3)]
    word, answer = rng.choice([(most, people[0]), (least, people[-1])])
    return f"{' '.join(facts)} Who is the {word}?", answer, people


def _recall(rng: random.Random) -> Draft:
    things, colours = rng.sample(_THINGS, 2), rng.sample(_COLOURS, _OPTIONS)
    asked = rng.randrange(2)
    facts = f"The {things[0]} is {colours[0]} and the {things[1]} is {colours[1]}."
    return f"{facts} What colour is the {things[asked]}?", colours[asked], colours


def _position(rng: random.Random) -> Draft:
    things, place = rng.sample(_THINGS, _OPTIONS), rng.randrange(_OPTIONS)
    word = ("first", "second", "third", "last")[place]
    return f"Which word is {word} in this list: {', '.join(things)}?", things[place], things


def _absence(rng: random.Random) -> Draft:
    things = rng.sample(_THINGS, _OPTIONS)
    return f"Which word is not in this list: {', '.join(things[1:])}?", things[0], things


_KINDS: tuple[Callable[[random.Random], Draft], ...] = (
    *(_arithmetic, _sequence, _size, _calendar),
    *(_ranking, _recall, _position, _absence),
)
