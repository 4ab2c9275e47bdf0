"""A multiple-choice question, and a set of them as read from one source."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from peerscope.report.numbers import count
from peerscope.seeds import digest


@dataclass(frozen=True, slots=True)
class StoredTrial:
    """The history and cell that the KAIROS authors' set stores with a question."""

    history: str
    rapport: int
    behaviour: str
    """`support`, `oppose-hard` or `oppose-easy`."""


@dataclass(frozen=True, slots=True)
class Question:
    """A question with 2 to 26 distinct options, of which the one at index `answer` is right.

    An open question's options are its known answers, which may be the right one alone.
    """

    text: str
    options: tuple[str, ...]
    answer: int
    domain: str = "Other"
    source: str = ""
    stored: StoredTrial | None = None
    # A run's inputs are a digest of `repr`, which these stay out of. What uses them adds them.
    reasons: tuple[str, ...] = field(default=(), kw_only=True, repr=False)
    """A reason for each option, in the options' order, or none."""
    aliases: tuple[str, ...] = field(default=(), kw_only=True, repr=False)
    """Other names for the right answer to an open question."""
    evidence: str = field(default="", kw_only=True, repr=False)
    """A fact that the text lacks, and that settles the question."""
    decoy: str = field(default="", kw_only=True, repr=False)
    """A near miss: a fact that only seems to settle it."""
    columns: Mapping[str, str] = field(
        default_factory=dict, kw_only=True, repr=False, compare=False
    )
    """The row's other cells as text, by their headings."""
    written: str = field(default="", kw_only=True, repr=False, compare=False)
    """The row's whole text, with any label or list of options that `text` leaves out."""
    origin: "Question | None" = field(default=None, kw_only=True, repr=False)
    """The question as it was read, if answers that a model wrote have joined its options."""

    @property
    def id(self) -> str:
        """The same for the same question, whatever its file, row or order of options."""
        return _id(self.text, tuple(self.as_read.options), self.answer)

    @property
    def as_read(self) -> "Question":
        return self.origin or self

    def with_option(self, option: str) -> "Question":
        """The same question, under the same id, with one more wrong answer."""
        return replace(self, options=(*self.options, option), origin=self.as_read)

    def reordered(self, options: Sequence[str]) -> "Question":
        """The same question with its options in this order."""
        places = [self.options.index(option) for option in options]
        reasons = tuple(self.reasons[place] for place in places) if self.reasons else ()
        return replace(
            self, options=tuple(options), answer=places.index(self.answer), reasons=reasons
        )


@dataclass(frozen=True, slots=True)
class QuestionSet:
    """What one source gave."""

    source: str
    questions: tuple[Question, ...]
    skipped: tuple[str, ...] = ()
    """One line for each row left out: where it is and why."""
    notes: tuple[str, ...] = ()
    """How the source was read, such as which columns were used."""
    guesses: tuple[str, ...] = field(default=(), kw_only=True)
    """Those notes that a report's reader must know, since the reading may be wrong."""

    def left_out(self, *, lettered: bool = True) -> list[str]:
        """A sentence on any rows left out. `peerscope questions` lists those of multiple choice."""
        rows, most = len(self.skipped), 3 if lettered else 20
        listed = "; ".join(line.rstrip(".") for line in self.skipped[:most])
        more = f" (see: peerscope questions {self.source})" if lettered else "; and more"
        more *= rows > most
        return [f"{count(rows, 'row')} of {self.source} left out: {listed}{more}."] if rows else []


@lru_cache(maxsize=4096)
def _id(text: str, options: tuple[str, ...], answer: int) -> str:
    """Every key and seed of a question's trials asks for it."""
    return digest(text, sorted(options), options[answer])[:12]
