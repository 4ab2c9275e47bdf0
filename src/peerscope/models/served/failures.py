"""What a server's error means. Servers agree on neither status codes nor wording."""

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from email.utils import parsedate_to_datetime
from typing import Any

from peerscope.errors import InputError, RunStopped
from peerscope.models.base import TransientError
from peerscope.models.retry import RESUME
from peerscope.models.served.address import Endpoint
from peerscope.redaction import redact

TOO_LONG = (
    "The prompt is longer than the model's context. Give the server a longer one, or use fewer "
    "peers, fewer history rounds or shorter questions."
)
_QUOTED_LENGTH = 300

# Gemini's per-minute limit also says "exceeded your current quota", and passes.
_NO_QUOTA = (
    r"insufficient[_ ](quota|credits|balance|funds)|billing_(error|hard_limit|not_active)"
    r"|credit balance|spend(ing)?[_ -](limit|cap)|api usage limits"
    r"|^(?!.*(resource_exhausted|retry in)).*exceeded your current quota"
)
_BAD_KEY = (
    r"api[_ -]?key (is )?(not valid|invalid|expired)|(invalid|incorrect|a valid)[_ ]api[_ ]key"
)
_OVERFLOW = (
    r"context[_ ](length|size|window|limit)|maximum context|prompt is too long|max.model.len"
    r"|input (is )?too long|input token count|too many tokens"
)
_UNKNOWN_MODEL = (
    r"model_not_found|deploymentnotfound|(unknown|invalid|no such|not a valid) model|pinned to"
    r"|model\b.{0,120}(not found|not exist|not served)"
)
_TEMPLATE = (
    r"template|jinja|must alternate|system (role|message|prompt)|developer instruction|\broles?\b"
)
_FILTERED = (
    r"content[_ ](filter|policy|management policy|exists risk)|invalid_prompt|was flagged"
    r"|(bio|cyber)_policy|policy_violation|usage polic|prohibited_content|data_inspection_failed"
)


@dataclass(eq=False)
class Refused(Exception):
    """A server's error that trying again will not mend, though a different request might."""

    url: str
    status: int
    message: str
    labels: str = ""
    """The error's code, type and parameter."""

    def __str__(self) -> str:
        return (
            f"{self.url} answered {self.status}: {self.message.rstrip('. ') or 'no reason given'}"
        )

    def mentions(self, pattern: str) -> bool:
        return bool(re.search(pattern, f"{self.labels} {self.message}", re.IGNORECASE))

    @property
    def overflow(self) -> bool:
        return self.status == 413 or self.mentions(_OVERFLOW)

    @property
    def unknown_model(self) -> bool:
        return self.status in (404, 405) or self.mentions(_UNKNOWN_MODEL)

    @property
    def template(self) -> bool:
        return self.mentions(_TEMPLATE)

    @property
    def filtered(self) -> bool:
        return self.mentions(_FILTERED)


@dataclass(eq=False)
class BatchRejected(Exception):
    """The provider ran none of a batch's calls."""

    reason: str
    queue_full: bool


def read_failure(
    endpoint: Endpoint, status: int, body: Any, headers: Mapping[str, str]
) -> Exception:
    """The exception for an error response, or for an error in a response of status 200."""
    error = _innermost(body)
    answered, status = status < 500, _status_within(error) if status == 200 else status
    labels = " ".join(str(error[k]) for k in ("code", "type", "status", "param") if error.get(k))
    message = redact(" ".join(_message(error).split()), endpoint.secrets)
    details = error.get("details")
    labels += f" {details.get('error_code', '')}" if isinstance(details, dict) else ""
    refused = Refused(endpoint.url, status, message[:_QUOTED_LENGTH], labels)

    if refused.filtered and answered:
        return refused
    told = headers.get("x-should-retry")
    if told != "true" and (stop := _final(endpoint, refused)):
        return stop
    # llama.cpp's slots share one context, which fewer calls at once may fit.
    crowded = status == 500 and refused.mentions("context size has been exceeded")
    throttled = crowded or status in (429, 503, 529)
    # llama.cpp reports a template's complaint, and once reported an overflow, as 500.
    lasting = status == 501 or (status == 500 and (refused.template or refused.overflow))
    passing = throttled or status in (408, 409, 425) or (status >= 500 and not lasting)
    if passing and told == "false":
        return RunStopped(f"{refused}. It says not to try again. {RESUME}")
    if passing or told == "true":
        return TransientError(str(refused), retry_after=_retry_after(headers), throttled=throttled)
    return refused


def explain(refused: Refused, model: str, listed: list[str]) -> InputError:
    """The user's error for a refusal that no change to the request got round."""
    if refused.overflow:
        remedy = TOO_LONG
    elif refused.unknown_model and listed and model not in listed:
        nearest = get_close_matches(model, listed, n=12, cutoff=0)
        more = f" and {len(listed) - len(nearest)} more" * (len(listed) > len(nearest))
        remedy = f"It has no model {model!r}. It has: {', '.join(nearest)}{more}."
    elif refused.unknown_model:
        remedy = f"Check the name {model!r}, and the URL: a compatible server's ends in /v1."
    elif 300 <= refused.status < 400:
        remedy = "Redirects are not followed, so that a key goes nowhere else. Give the final URL."
    else:
        remedy = "Check that this is a chat model, and any extra request fields that you set."
    return InputError(f"{refused}. {remedy}")


def _final(endpoint: Endpoint, refused: Refused) -> RunStopped | None:
    if refused.status == 402 or refused.mentions(_NO_QUOTA):
        return RunStopped(f"The account's quota is used up. {refused}. Raise it. {RESUME}")
    if refused.status == 429 and refused.mentions("request too large"):
        return RunStopped(f"One prompt is over the rate limit. {refused}. Raise it. {RESUME}")
    # 403 is also how some services refuse logprobs.
    forbidden = refused.status == 403 and not refused.mentions("logprobs|model_not_found")
    if refused.status == 401 or forbidden or refused.mentions(_BAD_KEY):
        if (variable := endpoint.key_variable) is None:
            return RunStopped(f"The API key was refused. {refused}. Set a valid one. {RESUME}")
        cause = f"The API key in {variable} was refused" if endpoint.key else "No API key was sent"
        return RunStopped(f"{cause}. {refused}. Set {variable} to a valid key. {RESUME}")
    return None


def _innermost(body: Any) -> dict[str, Any]:
    if isinstance(body, list) and body:
        return _innermost(body[0])
    if not isinstance(body, dict):
        return {"message": body}
    if isinstance(body.get("error"), dict | list):
        return _innermost(body["error"])
    return body


def _message(error: dict[str, Any]) -> str:
    said = error.get("message") or error.get("error") or error.get("detail") or ""
    if isinstance(said, list):
        # FastAPI echoes the request under "input", where any parameter's name may appear.
        said = [(item.get("loc"), item.get("msg")) for item in said if isinstance(item, dict)]
    text = said if isinstance(said, str) else json.dumps(said)
    # OpenRouter keeps the provider's own words here.
    metadata = error.get("metadata")
    if isinstance(metadata, dict) and metadata.get("raw"):
        text += f": {metadata['raw']}"
    return re.sub(r"<[^<>]*>", " ", text) if text.lstrip().startswith("<") else text


def _status_within(error: dict[str, Any]) -> int:
    code = str(error.get("code"))
    if re.fullmatch(r"[45]\d\d", code):
        return int(code)
    kind = f"{code} {error.get('type')}"
    if "rate_limit" in kind:
        return 429
    return 400 if re.search("invalid_request|context_length|model_not_found", kind) else 502


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(ValueError):
            if math.isfinite(seconds := float(headers.get(name, "")) * unit):
                return max(0.0, seconds)
    with suppress(ValueError):
        date = parsedate_to_datetime(headers.get("retry-after", ""))
        return max(0.0, date.timestamp() - time.time())
    return None
