"""Keep credentials out of everything that is stored or shown."""

import json
import logging
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass, replace
from functools import lru_cache
from typing import Any, TypeVar
from urllib.parse import quote

T = TypeVar("T")
MASK = "***"
_SHORTEST_KEY = 8
"""Shorter values are placeholders such as "ollama", and masking those would garble names."""
_LONG_KEY = 16
_API_VARIABLE = re.compile(r"_(API_KEY|ADMIN_KEY|AD_TOKEN|AUTH_TOKEN)$")
_SURE_NAME = re.compile(
    r"(API|ACCESS|ADMIN|AUTH|BEARER|HF|_AD)_?(KEY|TOKEN)|SECRET|PASSWORD", re.IGNORECASE
)
_LIKELY_NAME = re.compile(r"(^|_)(KEY|TOKEN)S?(_\d+)?$", re.IGNORECASE)
_ABOUT_A_KEY = re.compile(r"_(FILE|PATH|DIR|URL|NAME|HEADER|ENV)$", re.IGNORECASE)
# A password may itself hold "/" or "@", so this runs to the last "@" before the next URL.
_USER_INFO = re.compile(r"(://)(?:(?!://)\S)*@")
_SCHEMELESS_USER_INFO = re.compile(r"(?<=@)[^\s/@:]+:(?!//)[^\s@]+@")
_URL = re.compile(r"://(?:(?!,\s*https?://)\S)+")
_QUERY_VALUE = re.compile(r"([?&](?!api-version=)[\w.-]+=)[^&]+")
# Servers quote a refused key in part, with stars in the middle.
_KEY_LIKE = re.compile(r"(?<![\w/:-])sk-[\w*-]{8,}")


def hide_keys(value: T) -> T:
    """`value` without the keys that the environment now holds, and otherwise as it was.

    It may be text, or a dataclass, list, tuple or dict that holds text at any depth.
    """
    forms = _written_forms(tuple((n, os.environ.get(n, "")) for n in _key_names(tuple(os.environ))))

    def hide(text: str) -> str:
        for form in forms:
            text = text.replace(form, MASK)
        return text

    return map_text(value, hide) if forms else value


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    """An error or a model's spec, without keys, `secrets` or anything that looks like a key.

    It would garble the URLs in an ordinary reply, so replies go through `hide_keys` alone.
    """
    keys = (value.strip() for name, value in os.environ.items() if _API_VARIABLE.search(name))
    for secret in sorted({*keys, *secrets}, key=len, reverse=True):
        if len(secret) >= _SHORTEST_KEY:
            text = text.replace(secret, MASK)
    text = _USER_INFO.sub(r"\1", hide_keys(text))
    text = _SCHEMELESS_USER_INFO.sub("", text)
    text = _URL.sub(lambda url: _QUERY_VALUE.sub(rf"\1{MASK}", url[0]), text)
    return _KEY_LIKE.sub(MASK, text)


def is_key(name: str, value: str) -> bool:
    """Whether a variable holds a key. A short word or number is a placeholder that replies use."""
    if _ABOUT_A_KEY.search(name):
        return False
    if len(value) >= _LONG_KEY:
        return bool(_SURE_NAME.search(name) or _LIKELY_NAME.search(name))
    plain = value.isalpha() or value.isdigit()
    return len(value) >= _SHORTEST_KEY and not plain and bool(_SURE_NAME.search(name))


def map_text(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of `value` in which `change` has been applied to each text, at any depth."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list | tuple):
        return type(value)(map_text(item, change) for item in value)
    if isinstance(value, dict):
        return dict(map_text(list(value.items()), change))
    if is_dataclass(value) and not isinstance(value, type):
        own = {field.name: getattr(value, field.name) for field in fields(value)}
        return replace(value, **{name: map_text(item, change) for name, item in own.items()})
    return value


@lru_cache(maxsize=1)
def _key_names(names: tuple[str, ...]) -> list[str]:
    return [name for name in names if _SURE_NAME.search(name) or _LIKELY_NAME.search(name)]


@lru_cache(maxsize=1)
def _written_forms(variables: tuple[tuple[str, str], ...]) -> list[str]:
    """Each key as it is, as in a URL, and as in JSON, which may lie within JSON. Longest first."""
    forms = {value.strip() for name, value in variables if is_key(name, value.strip())}
    forms |= {quote(os.fsencode(key), "") for key in forms}
    for _ in range(3):  # A team's message is JSON in its transcript, which is JSON in the journal.
        forms |= {json.dumps(f, ensure_ascii=only)[1:-1] for f in forms for only in (True, False)}
        forms |= {re.sub(r"(?<!\\)/", r"\\/", form) for form in forms}
    return sorted(forms, key=len, reverse=True)


def _hide_in_record(record: logging.LogRecord) -> bool:
    record.msg, record.args = hide_keys(record.getMessage()), ()
    return True


logging.getLogger("peerscope").addFilter(_hide_in_record)
