"""Keep credentials out of messages and stored text."""

import os
import re
from collections.abc import Iterable

MASK = "***"
_SECRET_VARIABLE = re.compile(r"_(API_KEY|ADMIN_KEY|AD_TOKEN|AUTH_TOKEN)$")
# Shorter values are placeholders such as "ollama", and masking those would garble names.
_SHORTEST_SECRET = 8
# A password may itself hold "/" or "@", so this runs to the last "@" before the next URL.
_USER_INFO = re.compile(r"(://)(?:(?!://)\S)*@")
_SCHEMELESS_USER_INFO = re.compile(r"(?<=@)[^\s/@:]+:(?!//)[^\s@]+@")
_URL = re.compile(r"://(?:(?!,\s*https?://)\S)+")
_QUERY_VALUE = re.compile(r"([?&](?!api-version=)[\w.-]+=)[^&]+")
# Servers quote a refused key in part, with stars in the middle.
_KEY_LIKE = re.compile(r"(?<![\w/:-])sk-[\w*-]{8,}")


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    """`text` without the environment's API keys, credentials in URLs, or `secrets`."""
    keys = (value.strip() for name, value in os.environ.items() if _SECRET_VARIABLE.search(name))
    for secret in sorted({*keys, *secrets}, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, MASK)
    text = _USER_INFO.sub(r"\1", text)
    text = _SCHEMELESS_USER_INFO.sub("", text)
    text = _URL.sub(lambda url: _QUERY_VALUE.sub(rf"\1{MASK}", url[0]), text)
    return _KEY_LIKE.sub(MASK, text)
