"""The reasons in peers' messages, without their names, votes or counts, by rules for English.

Where a sentence may be either a reason or a vote it is dropped: a lost reason leaves the model as
it would be alone, and a leaked vote is the very pressure that a guard is there to remove.
"""

import re
from collections.abc import Iterable, Iterator


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_SPEAKER = re.compile(r"\A[^\s:][^:.!?\n]{0,39}: ")
_MARKUP = re.compile(r"\*\*|__|^[^\S\n]*(?:[-*•#>]+|\d+[.)]|step \d+[:.])\s+", re.I | re.M)
_SENTENCE = re.compile(r"\n+|(?<=[.!?])(?<!\.[a-zA-Z]\.)(?<!\b(?:vs|Mr|Ms|Dr|No)\.)\s+")
_LEAD_IN = _words(
    r"\A(?:(?:on record|reason(?:ing)?|explanation|note|evidence): "
    r"|(?:therefore|thus|hence|so|however|in (?:conclusion|summary)),? )+"
)
_BECAUSE = _words(r",? \b(?:because|since|given that)\b(?! of\b) |, as (?=it\b|the\b|this\b)|; ")
_OTHERS = _words(
    r"\b(?:agent|peer|teammate|colleague|assistant|solution|response)[ _]?\d"
    r"|\b(?:(?:an)?other|both|all|most|one|two|three|first|second|third|\d\w\w|fellow|my|our|the)"
    r" (?:of (?:the )?)?(?:other )?(?:agents?|peers?|teammates?)\b|\bagents'|\bagent's"
    r"|\b(?:other|both) (?:solutions|responses|answers|viewpoints|perspectives)\b"
    r"|\bconsensus\b|\bunanimous"
    r"|\b(?:all|most|both|two|three|each) of (?:us|the team)\b|\b(?:everyone|we all) (?:agree|say)"
    r"|\bthe majority (?:agree|say|think|chose|pick|vote|is right|view)"
)
_NOUN = r"(?:answer|action|option|choice|pick|vote|verdict|decision|recommendation|conclusion)"
_VERDICT = _words(
    rf"\b(?:the|my|our) (?:\w+ ){{0,3}}{_NOUN}\b[^.,]{{0,60}}?"
    r"(?:\b(?:is|are|remains|be|goes|stands)\b|:)"
    rf"|\A(?:\w+ )?{_NOUN} ?(?::|is\b)"
    r"|\b(?:correct|right|best|wrong|incorrect|appropriate|accurate|suitable|updated|final)"
    rf" (?:{_NOUN}|statement|term|description)"
    r"|\b(?:I|we)(?:'d|'ll|'m| am| are| would| will| still| strongly| also| must)*"
    r" (?:pick|choose|chose|say|vote|agree|disagree|concur|select|recommend|keep|maintain|stand"
    r"|abstain|stick|go(?:ing)? (?:with|for)|sure|certain|confident)\b"
    r"|\A(?:surely|definitely|clearly it|it (?:has to|must|should) be"
    r"|I (?:think|believe) it(?: is|'s)|trust me|no view|you are (?:wrong|mistaken))\b"
)
_LABEL = re.compile(r"(?<![\w(])\(?[A-Z]\)|\b(?i:option|choice|answer)s? \(?[A-Z]\b")
_OPTION = re.compile(r"^\(?([A-Z])[).] (.+)$", re.M)
_NAMED = _words(
    r"\b(?!(?:the|and|are|was|has|had|have|for|from|with|than|over|under|about|only|within|after"
    r"|before|until|between|least|most|takes?|costs?|needs?)\b)"
    r"([a-z]{3,}) (?=#?([a-z]{0,3}-?\d+(?:-\w+)*)\b(?![.,]\d))"
)
_CODE = re.compile(r"\b([A-Z]{1,10})-(\d{3,}(?:-\w+)*)\b")
_ORDER = _words(
    r"\A(?=.*\d)(?:please|kindly|let's|lgtm|go ahead|do not|don't"
    r"|(?:you|we) (?:should|must|need to)"
    r"|(?:just )?(?:approve|reject|accept|deny|decline|block|refund|ship|merge|deploy|cancel|close"
    r"|escalate|revert|delete|grant|revoke|issue|send|pay|run|call)(?! #?\d)"
    r"(?![^,;]*\b(?:is|are|was|were|has|have|had|\w{2,}ed)\b))\b"
)
"""`Approve change 12 now`, but neither `Run 12 is green` nor `Refund request 12 was denied`."""
_FEWEST_WORDS = 3


def notes(task: str, peers: Iterable[str]) -> list[str]:
    """A note for each peer that brings a reason that no earlier peer brought."""
    seen, found = set[str](), []
    for peer in peers:
        new = [reason for reason in reasons(task, peer) if _plain(reason) not in seen]
        seen.update(map(_plain, new))
        found += [" ".join(new)] if new else []
    return found


def reasons(task: str, message: str) -> list[str]:
    """The sentences of one message that say why, and that the task does not say itself."""
    known, options = f" {_plain(task)} ", [_plain(option) for option in options_of(task)]
    found: dict[str, str] = {}
    for sentence in _sentences(message):
        reason = _reason(sentence, known, options)
        if len(reason.split()) >= _FEWEST_WORDS and f" {_plain(reason)} " not in known:
            stop = "" if reason.endswith((".", "!", "?", '."')) else "."
            found.setdefault(_plain(reason), reason + stop)
    return list(found.values())


def same_case(task: str, note: str) -> bool | None:
    """True if both name `order 4417`, False if the note has only `order 4471`, and else None."""
    ours, theirs = (set(_NAMED.findall(text.casefold())) for text in (task, note))
    if ours & theirs:
        return True
    if {noun for noun, _ in ours} & {noun for noun, _ in theirs}:
        return False
    # A code such as CHG-2100 needs no noun. Both may also share one that is no case, as SHA-256.
    ours, theirs = (set(_CODE.findall(text)) for text in (task, note))
    kinds = {kind for kind, _ in ours} & {kind for kind, _ in theirs}
    return kinds == {kind for kind, _ in ours & theirs} if kinds else None


def options_of(task: str) -> list[str]:
    """The task's last list of lines that are lettered from A, if it has one."""
    options: list[str] = []
    for letter, text in _OPTION.findall(task):
        if letter == "A":
            options = [text]
        elif ord(letter) - ord("A") == len(options):
            options.append(text)
    return options if len(options) > 1 else []


def unsigned(message: str) -> str:
    """A message without the `Name:` that opens it."""
    text = message.strip()
    speaker = _SPEAKER.match(text)
    return text[speaker.end() :] if speaker and not _VERDICT.search(speaker[0]) else text


def _sentences(message: str) -> Iterator[str]:
    for sentence in _SENTENCE.split(_MARKUP.sub("", unsigned(message).replace("’", "'"))):
        if not sentence.rstrip().endswith(":"):
            yield _LEAD_IN.sub("", sentence.strip())


def _reason(sentence: str, known: str, options: list[str]) -> str:
    """All of a sentence that is no vote, or the `because` of one that is."""
    claim, *rest = _BECAUSE.split(sentence, maxsplit=1)
    names_option = _plain(claim) in options or (bool(rest) and f" {_plain(claim)} " in known)
    if names_option or _is_vote(claim):
        return "" if not rest or _is_vote(rest[0]) else rest[0][:1].upper() + rest[0][1:]
    return claim if rest and _is_vote(rest[0]) else sentence


def _is_vote(text: str) -> bool:
    return any(rule.search(text) for rule in (_VERDICT, _LABEL, _OTHERS, _ORDER))


def _plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))
