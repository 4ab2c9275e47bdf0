"""The settings of `peerscope serve`. They are apart from the gateway, which is slow to import."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from peerscope.engine.settings import MODEL_HELP, ModelConfig, RunOptions, Settings, Spec

ServedGuard = Literal["verified", "blind-labels", "sources", "double-check"]


class ServeOptions(Settings):
    guard: ServedGuard = Field(description="The guard to run.")
    flows: Path = Field(description="The flows to guard, as `peerscope app` wrote them.")
    checker: Spec | None = Field(None, description=f"The model that verified asks. {MODEL_HELP}")
    groups: Path | None = Field(None, description="A table of agent and label, for blind-labels.")
    forward_sources: bool = Field(
        False, description="Give the listener the sender's sources in place of a failed message."
    )
    provider: str | None = Field(
        None,
        pattern="^https?://",
        description="The provider's base URL. By default, that in OPENAI_BASE_URL and the like.",
    )
    host: str = Field("127.0.0.1", description="Any other address needs PEERSCOPE_TOKEN to be set.")
    port: int = Field(8378, ge=0, le=65535, description="0 takes any free port.")
    timeout: float = Field(
        300.0, gt=0, description="Seconds that a provider may be silent, or a check may take."
    )
    dtype: str = Field("auto", description=ModelConfig.model_fields["dtype"].description)
    device: str = Field("auto", description=RunOptions.model_fields["device"].description)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.guard == "verified" and not self.checker:
            raise ValueError("the guard verified needs --checker MODEL")
        if self.guard == "blind-labels" and not self.groups:
            raise ValueError("the guard blind-labels needs --groups FILE")
        return self
