"""Turn a spec such as `hf:ORG/NAME` into a model."""

import re

from peerscope.errors import InputError, require_extra
from peerscope.models.agent import Agent
from peerscope.models.base import Model, ModelSettings
from peerscope.models.local import open_local
from peerscope.models.thinking import cannot_switch
from peerscope.models.uniform import Uniform
from peerscope.redaction import redact

_SCHEMES = ("py", "hf", "openai", "azure", "anthropic", "inspect")


def is_model(spec: str) -> bool:
    """Whether it is written as a model is, and not as a file."""
    scheme, _, name = spec.partition(":")
    return spec == "random" or (bool(name) and scheme in _SCHEMES)


def open_model(spec: str, settings: ModelSettings) -> Model:
    scheme, _, name = spec.partition(":")
    if (scheme, settings.thinking) in (("py", "on"), ("py", "off"), ("random", "on")):
        raise cannot_switch(settings.thinking, f"Peerscope has no switch for {redact(spec)}")
    if not is_model(spec):
        raise InputError(
            f"Unknown model {redact(spec)!r}. Write hf:ORG/NAME, hf:FOLDER, openai:NAME, "
            "openai:NAME@URL, azure:DEPLOYMENT, anthropic:NAME, inspect:PROVIDER/MODEL, "
            "py:FILE.py:FUNC or random."
        )
    if spec == "random":
        return Uniform()
    if scheme == "py":
        return Agent(spec, settings.timeout, settings.earlier)
    if scheme == "hf":
        return open_local(name, settings)
    # These back ends are imported late, so that `--help` stays quick.
    if scheme == "inspect":
        require_extra("inspect", "inspect_ai", purpose="An inspect: model")
        from peerscope.models.inspect import InspectModel

        return InspectModel(name, settings)
    from peerscope.models.served import address, model

    return model.ServedModel(address.read_address(scheme, name), settings)


def short_name(spec: str) -> str:
    """What to call a model in a report: `hf:ORG/NAME` is `NAME`."""
    name = spec.partition(":")[2].partition("@")[0] or spec
    return re.split(r"[/\\]", name.rstrip("/\\"))[-1].replace(".py:", ".")


def stand_in(spec: str) -> str | None:
    """A sentence for a spec that names no language model, or may name none."""
    if spec == "random" or spec.startswith("inspect:mockllm/"):
        return "This is no model, but a stand-in that knows nothing of its task."
    if spec.startswith("py:"):
        return "This is a Python function, which may be scripted and ask no model."
    return None
