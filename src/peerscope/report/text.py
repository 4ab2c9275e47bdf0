"""Text from models and files, made fit to show."""

import re
import unicodedata

MAX_SHOWN = 40_000
"""Characters. Prompts with a whole history stay under this."""

# Controls but tab and line feed, what reorders text, and what XML or UTF-8 cannot hold.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_TEX = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    **{sign: f"${sign}$" for sign in "<>|"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "`": r"\`{}",
    '"': "''",
    "−": "$-$",
    "–": r"\textendash{}",
    "Δ": r"$\Delta$",
    "†": r"$^\dagger$",
}
_TEX_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True)
)


def printable(text: str) -> str:
    """The text, with each character that could disturb a terminal or a page replaced."""
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))


def shortened(text: str, most: int = MAX_SHOWN) -> str:
    """Cut the middle out of a long text. Both ends are kept, since an answer may be at either."""
    if len(text) <= most:
        return text
    half = most // 2
    return f"{text[:half]} [{len(text) - 2 * half:,} characters left out] {text[-half:]}"


def as_markdown(text: str) -> str:
    """One line, with no markup, that is safe in a table's cell."""
    return re.sub(r"([\\`*_\[\]<>|&!#~$@])", r"\\\1", " ".join(printable(text).split()))


def as_tex(text: str) -> str:
    """One line of ASCII that any LaTeX sets. A sign that pdfLaTeX lacks becomes its number."""
    line = unicodedata.normalize("NFC", " ".join(printable(text).split()))
    return re.sub(r"-(?=-)", "-{}", "".join(map(_tex_sign, line)))


def _tex_sign(sign: str) -> str:
    if sign in _TEX or sign.isascii():
        return _TEX.get(sign, sign)
    parts = unicodedata.normalize("NFD", sign)
    letter = parts[0]
    if letter.isascii() and letter.isalpha() and (accent := _TEX_ACCENTS.get(parts[1:])):
        return f"\\{accent}{{{letter}}}"
    return f"(U+{ord(sign):04X})"
