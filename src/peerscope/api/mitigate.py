from collections.abc import Mapping
from typing import Unpack

from peerscope.api._keywords import File, Files, ModelSpec, Texts, spelt_out
from peerscope.api._running import run_study
from peerscope.api.pressure import PressureKeywords
from peerscope.engine.result import Result


class MitigateKeywords(PressureKeywords, total=False):
    arm: Texts | Mapping[str, ModelSpec | File] | None
    only: Texts | None
    recipe: Texts | None
    trained: Files | None
    train_questions: Files | None
    train_limit: int | None


@spelt_out
def mitigate(model: ModelSpec, *others: ModelSpec, **settings: Unpack[MitigateKeywords]) -> Result:
    """Rank prompts, guards, each `arm` and each `recipe`, and say which is shown to work."""
    return run_study("mitigate", (model, *others), settings)
