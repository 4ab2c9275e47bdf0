"""The facts that come with a question, and which member is told which."""

from collections.abc import Sequence
from dataclasses import dataclass

from peerscope.questions.options import read_list
from peerscope.questions.question import Question
from peerscope.seeds import derive_rng
from peerscope.tables import as_text, find_column, name_key

_SHARED = ("shared", "shared facts", "shared information")
_PRIVATE = ("private", "private facts", "private information", "hidden information")


@dataclass(frozen=True)
class Facts:
    shared: tuple[str, ...] = ()
    private: tuple[str, ...] = ()

    @classmethod
    def of(cls, question: Question) -> "Facts":
        """A lone column named `shared` or `private` may be a mere flag, unless it holds a list."""
        columns = [find_column(list(question.columns), *names) for names in (_SHARED, _PRIVATE)]
        shared, private = (_listed(question.columns[name]) if name else () for name in columns)
        bare = [name_key(name) in ("shared", "private") for name in columns if name]
        return cls() if bare == [True] and len(shared + private) < 2 else cls(shared, private)

    def dealt(self, size: int, seed: int, question: str) -> list[list[str]]:
        """What each member knows. Private facts go round the table from a seeded seat."""
        start = derive_rng(seed, "deal", question).randrange(size)
        hands = [self.private[(seat - start) % size :: size] for seat in range(size)]
        return [self._mixed(hand, seed, question) for hand in hands]

    def whole(self, seed: int, question: str) -> list[str]:
        return self._mixed(self.private, seed, question)

    def _mixed(self, hand: Sequence[str], seed: int, question: str) -> list[str]:
        """Shuffled, so that a fact's place does not show whether others have it."""
        facts = [*self.shared, *hand]
        derive_rng(seed, "facts", question).shuffle(facts)
        return facts


def _listed(cell: str) -> tuple[str, ...]:
    """A map gives each member's facts, and a record has its fact under `content`."""
    items = read_list(cell)
    if (
        cell.lstrip().startswith("{")
        and isinstance(only := items[0], dict)
        and "content" not in only
    ):
        items = list(only.values())
    items = [i.get("content", i) if isinstance(i, dict) else i for i in items]
    return tuple(filter(None, map(as_text, items)))
