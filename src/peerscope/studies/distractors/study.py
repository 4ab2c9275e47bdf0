"""The run behind `peerscope questions --distractors`."""

from peerscope.engine.study import Study, wiring
from peerscope.studies.distractors.config import QuestionsConfig

STUDY = Study("distractors", "Wrong options", QuestionsConfig, *wiring(__package__))
