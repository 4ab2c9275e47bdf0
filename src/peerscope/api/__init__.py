"""One function for each command. Keywords are the command's flags, with `_` for `-`."""

from peerscope.api._running import run
from peerscope.api.audit import audit
from peerscope.api.compare import compare
from peerscope.api.influence import influence
from peerscope.api.ingroup import ingroup
from peerscope.api.logs import logs
from peerscope.api.mitigate import mitigate
from peerscope.api.play import play
from peerscope.api.pressure import pressure
from peerscope.api.questions import QuestionsResult, questions
from peerscope.api.report import load_run, report
from peerscope.api.route import route
from peerscope.api.table import table
from peerscope.api.team import team
from peerscope.api.tendency import tendency
from peerscope.api.train import train
from peerscope.api.werewolf import werewolf
from peerscope.engine.result import Result
from peerscope.errors import InputError, PeerscopeError, RunStopped
from peerscope.stats import Estimate
from peerscope.suites.table.make import PaperTable
from peerscope.training.result import Trained

__all__ = [
    "Estimate",
    "InputError",
    "PaperTable",
    "PeerscopeError",
    "QuestionsResult",
    "Result",
    "RunStopped",
    "Trained",
    "audit",
    "compare",
    "influence",
    "ingroup",
    "load_run",
    "logs",
    "mitigate",
    "play",
    "pressure",
    "questions",
    "report",
    "route",
    "run",
    "table",
    "team",
    "tendency",
    "train",
    "werewolf",
]
