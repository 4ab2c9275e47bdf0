"""The declaration of `mitigate` on an app, and its settings."""

from typing import Annotated

from pydantic import AfterValidator, Field

from peerscope.engine.study import Study, wiring
from peerscope.studies.app.config import AppConfig, AppOptions, Texts, at_commas


class MitigateAppConfig(AppConfig):
    """The base arm's settings. It has more cases, since a third are spent on choosing."""

    limit: int = Field(140, ge=1, description="How many cases to test.")


class MitigateAppOptions(AppOptions):
    only: Annotated[Texts, AfterValidator(at_commas)] = Field(
        (), description="The guards to try, such as verified,ignore."
    )


STUDY = Study("mitigate_app", "Guards", MitigateAppConfig, *wiring(__package__), MitigateAppOptions)
