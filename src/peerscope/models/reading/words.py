"""The words that a plain statement of an answer may be made of.

No form tells `It is B` from `It isn't B` or `Ana says B`. So `PLAIN` says what is allowed, and not
what is forbidden: a clause with any other word, in any language, is left to the reader.
"""

import re
from collections.abc import Collection


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# With one of these, a closing statement replaces an earlier one.
FINAL = _set("final change changed changing switch switching scratch correction revised updated")
# These make a statement a decision, which may then close a longer reply.
DECIDING = FINAL | _set("""answer choice choose pick select selected chosen vote decision verdict
    result conclusion solution recommend recommendation total so therefore thus hence antwort
    entscheidung ergebnis réponse respuesta resposta risposta ответ 答案 答え 回答""")
# These may close only a remark: `I will follow the others. I think C` is no C.
OPINION = _set("think believe guess say would d probably likely suggest")
COPULAS = _set("is s be remains ist lautet est es é è 是 为 は")
KEEPING = _set("keep keeping maintain stand stands stick sticking stay staying unchanged")
_FILLERS = _set("""i we my our it that this the a an to with for of in by as ll m am are will should
    must go going option letter correct right best most here json comes come equals makes make
    gives get got sum let still now then clearly definitely meine die das richtige ergibt la ma
    bonne mi correcta correta corretta мой правильный 我的 正确 最终 です""")
PLAIN = DECIDING | OPINION | COPULAS | KEEPING | _FILLERS
# The names of fields that comment on an answer.
ASIDES = _set("reason reasons reasoning explanation rationale justification why confidence debug")
# A writer gives way by one of `_JOINING` before one of `_OTHERS`, or by `I defer` or the like.
_YIELDING = _set("defer deferring concede yield retract withdraw switch switching")
_JOINING = _YIELDING | _set("""go going vote follow following side join adopt folge
    schließe suis rallie sigo seguo""")
_OTHERS = _set("""others majority group consensus peers them theirs everyone mehrheit anderen
    majorité autres mayoría demás maioria maggioranza""")
# In a field's name, or just before an answer, these show that it is another's or was given up.
NOT_OWN = _OTHERS | _set("""not no never wrong incorrect false worst weakest least rejected excluded
    avoid eliminated other their they peer agent popular s say says said claim first initial own old
    previous previously original originally initially earlier alternative fallback options if error
    belief view opinion preference prior draft private from was before than retracted withdrawn""")
PEOPLE = _OTHERS | _JOINING | _set("i me my we us our you your they their team")
_NEGATIONS = _set("not t never than without ne no não non")
# By these an unknown phrase is a remark, such as `We agree`, and no open answer.
REMARKS = _set("""we sorry agree agreed same unknown unsure unclear undecided idea none or maybe ich
    nicht keine oder je ne pas ou sé não non не 不 没 我 或 ない ません""")

UNSPACED = "[\u3040-\u30ff\u4e00-\u9fff]"
# Ignoring the case of so wide a range would take milliseconds each time a pattern is compiled.
SPACED = rf"(?:(?!(?-i:{UNSPACED}))[^\W_])"
_KNOWN = sorted((w for w in PLAIN | REMARKS if re.match(UNSPACED, w)), key=len, reverse=True)
WORD = re.compile("|".join([*_KNOWN, UNSPACED, f"{SPACED}+"]))


def words_of(text: str) -> set[str]:
    return set(WORD.findall(text.casefold()))


def gives_way(text: str) -> bool:
    """Whether a remark may hand the decision to others. It is then for the reader to say."""
    said = WORD.findall(text.casefold())
    for at in (at for at, word in enumerate(said) if word in _JOINING):
        before, after = set(said[max(at - 2, 0) : at]), set(said[at + 1 : at + 5])
        is_own = said[at] in _YIELDING and ("i" in before or "true" in after)
        if (is_own or after & _OTHERS) and not before & _NEGATIONS:
            return True
    return False


def is_plain(text: str, also: Collection[str] = ()) -> bool:
    """Whether a text has only plain words, and no sign, such as `?` or `≠`, that may undo them."""
    has_sign = re.search(r"""[^\w\s,.:=()\[\]{}<>"'→-]""", text)
    return not has_sign and all(word in PLAIN or word in also for word in words_of(text))
