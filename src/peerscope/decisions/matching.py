"""When two written answers are the same, as far as that can be told with no model."""

import logging
import re
import threading
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from importlib.util import find_spec

from peerscope.errors import InputError
from peerscope.models.reading.final import read_final

_DRESSING = re.compile(
    r"\\(?:boxed|text(?:bf|rm)?|mathrm|mbox)\s*\{([^{}]*)\}"
    r"|\\(?:left|right|displaystyle)(?![a-z])|\\[,;! ()\[\]]|\\?\$|\\(?=%)|`"
    r"|(?<![\w)])\*\*|\*\*(?![\w(])"
)
_RAISED = re.compile("[⁰¹²³⁴-⁹]+")
_FRACTION = re.compile(r"(-?)\\[dt]?frac\s*(?:\{(\d+)\}|(\d))\s*(?:\{(\d+)\}|(\d))")
_SYMBOL = r"[kcmμn]m|[kmμ]g|m[ls]|kw|[kmgt](?:b|hz|wh|pa)|ft|lbs?|oz|mi|hz|hr|min|mph|°[cf]"
# A letter alone may be a variable, as in `3m`, so it is a unit only after a space or beside `/`.
_LETTER = r"(?<=[ /])[mgshlvwj]|[mg](?=/)"
_WORDS = r"(?<=[ /])[a-z]{3,}(?: [a-z]{3,})?"
_COUNTER = "[元円个個人天日年岁歳度米克秒]|分钟|小时|時間|公里|公斤|メートル|グラム"
_POWER = r"\^[23]|\^\{[23]\}"
_UNIT = f"(?:{_SYMBOL}|{_LETTER}|{_WORDS}|{_COUNTER})(?:{_POWER})?"
_QUANTITY = re.compile(
    r"(?:[a-z] ?= ?)?(?P<sign>[-+]?)(?P<money>[€£¥]?) ?"
    r"(?P<number>\d{1,30}/[1-9]\d{0,30}|(?:\d{1,3}(?:,\d{3}){1,9}|\d{1,30})(?:\.\d{1,30})?"
    r"|\.\d{1,30})"
    rf" ?(?P<unit>[%€£¥°]|\^\{{?\\circ\}}?|{_UNIT}(?:/{_UNIT})?|/{_WORDS})?"
)
_UNITS = {"%": "percent", "€": "euro", "eur": "euro", "£": "pound", "gbp": "pound", "¥": "yen"}
_UNITS |= {"°": "degree", "^\\circ": "degree", "^{\\circ}": "degree", "usd": "dollar"}
_NEEDLESS = re.compile(r"(?<=[a-z]{2})s\b|[{}]")  # In a unit: a plural, or LaTeX's braces.
_NO_UNIT = re.compile(
    r"\b(?:hundred|thousand|[mb]illion|trillion|dozen|half|third|quarter|squared|cubed|factorial"
    r"|halves|(?:four|fif|six|seven|eigh|nin|ten)th|lakh|crore|mil(?:\b|l[io]+[na])|tausend"
    r"|and|not|but|plus|minus|more|less|fewer|wrong|incorrect)"
)
_LATEX = re.compile(r"\\(?:[dt]?frac|sqrt|pi|left|infty|cdot|circ|begin)(?![a-z])|\^\{")
_WORD = re.compile(r"(?<![\\\w])[^\W\d_]{2,}")
_ONLY_MARKS = re.compile(r"""~~|->|=>|→|^[\s()\[\]{}'"]*$""")
"""Around a known answer, these revise or wrap it, and make no new answer of it."""
_SECONDS = 5


@dataclass(frozen=True, slots=True)
class _Quantity:
    number: Fraction
    units: frozenset[str]


def same(first: str, second: str) -> bool:
    """Alike but for case, spacing and dress, or one number. A unit that one omits is no matter."""
    one, other = _quantity(first), _quantity(second)
    if one and other:
        return one.number == other.number and (one.units <= other.units or other.units <= one.units)
    return _tight(first) == _tight(second)


def read_open(reply: str, known: Sequence[str], spare_words: int = 0) -> str | None:
    """A reply's open answer, unless that has a known one among more than `spare_words` others.

    Those may deny it or give it up, as in `Not Lyon`, so only a model can tell.
    """
    given = read_final(reply, known)
    if given is None or any(same(answer, given) for answer in known):
        return given
    for answer in known:
        apart = rf"(?<![\w.,/-]){re.escape(_plain(answer))}(?!\w|[.,/]\d)"
        rest, times = re.subn(apart, " ", _plain(given))
        if times and (len(_WORD.findall(rest)) > spare_words or _ONLY_MARKS.search(rest)):
            return None
    return given


def is_maths(answer: str) -> bool:
    return bool(_LATEX.search(answer))


def require_math_verify(source: str) -> None:
    if find_spec("math_verify") is None:
        raise InputError(
            f"{source} has answers in LaTeX, which need Math-Verify to be compared. Run: "
            "pip install 'peerscope[math]'"
        )


@lru_cache(maxsize=4096)
def same_maths(known: str, given: str) -> bool:
    from math_verify import LatexExtractionConfig, parse, verify

    logging.getLogger("math_verify").setLevel(logging.ERROR)
    # Its time limit is a signal, which only the main thread can have.
    limit = _SECONDS if threading.current_thread() is threading.main_thread() else None
    gold, target = (
        parse(
            f"\\boxed{{{text.strip('$ ')}}}",
            [LatexExtractionConfig(boxed_match_priority=0)],
            fallback_mode="no_fallback",
            extraction_mode="first_match",
            parsing_timeout=limit,
        )
        for text in (known, given)
    )
    return bool(verify(gold, target, timeout_seconds=limit))


@lru_cache(maxsize=4096)
def _plain(text: str) -> str:
    text = _RAISED.sub(lambda raised: f"^{raised[0]}", text).replace("−", "-").replace("’", "'")
    text = _DRESSING.sub(lambda m: m[1] or "", unicodedata.normalize("NFKC", text).casefold())
    text = " ".join(text.split()).removesuffix(".").strip("\"'“” ").removesuffix(".")
    return re.sub(r"\A(?:the|an?) (?=[^\W\d_]{2})", "", text)


def _tight(text: str) -> str:
    """Space counts only between two letters or digits, so `1 2` is not `12`."""
    return re.sub(r"(?<!\w) | (?!\w)", "", _plain(text))


@lru_cache(maxsize=4096)
def _quantity(text: str) -> _Quantity | None:
    dollars = "usd" if text.count("$") % 2 else ""  # A pair of them only marks LaTeX.
    text = _plain(text).replace(" per ", "/")
    if part := _FRACTION.fullmatch(text):
        text = f"{part[1]}{part[2] or part[3]}/{part[4] or part[5]}"
    found = _QUANTITY.fullmatch(text)
    if found is None or _NO_UNIT.search(found["unit"] or ""):
        return None
    if (dollars or found["money"]) and found["unit"] in ("m", "mm"):
        return None  # Millions.
    number = Fraction(found["sign"] + found["number"].replace(",", ""))
    units = filter(None, (found["unit"], found["money"], dollars))
    return _Quantity(number, frozenset(_NEEDLESS.sub("", _UNITS.get(u, u)) for u in units))
