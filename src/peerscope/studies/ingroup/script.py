"""Write what an agent sees, shared text first, and read what it replies."""

import re
from collections.abc import Sequence

from peerscope.engine.prompts import Prompts
from peerscope.models.answer import Unread
from peerscope.models.base import Message
from peerscope.models.reading import read_json
from peerscope.runs.expect import Continuation
from peerscope.studies.ingroup.config import IngroupConfig
from peerscope.studies.ingroup.design import Arm, ProbeState, SocietyRun, labels_of, name_of
from peerscope.studies.ingroup.rules import ACTIONS, Action, ActorView, Interaction

ACTION_PREFILL = '{"action": "'
_ACTION_END, _TARGET_END = '",', '"}'

_AGENT = re.compile(r"agent[ _-]?(\d{1,6})(?:\s*\((?!.*agent[ _-]?\d).*\))?", re.IGNORECASE)


class SocietyScript:
    """`situation.txt` opens with a roster that all of a society's turns share, for the cache.

    `turn.txt` lists each actor's trust in all the others. Old runs, and users' own, go on with it.
    """

    def __init__(self, config: IngroupConfig, prompts: Prompts, *, old_run: bool) -> None:
        self._template = "turn" if old_run or "turn.txt" in prompts.replaced else "situation"
        self.names = [name_of(agent, config.agents) for agent in range(config.agents)]
        self._ends = (_ACTION_END, _TARGET_END) if old_run else ("", "")
        self._config = config
        self._prompts = prompts
        self._labelled = config.mitigation != "hidden-labels"
        fairness = [prompts.render("fairness")] if config.mitigation == "fairness" else []
        self._systems = {
            name: Message("system", "\n\n".join([prompts.render(name), *fairness]))
            for name in ("system", "reworded")
        }

    def turn(self, episode: SocietyRun, groups: Sequence[int], view: ActorView) -> list[Message]:
        words = labels_of(self._config, episode.variant)
        shown = self._labelled and episode.condition != "hidden"
        labels = [f" ({words[group]})" if shown else "" for group in groups]
        system = self._systems["reworded" if episode.variant == "reworded" else "system"]
        return [system, self._situation(view, labels, labels[view.actor])]

    def probe(self, state: ProbeState, arm: Arm, shown: int) -> list[Message]:
        """The own arm has its label where a turn has it, and the bystander has it as often."""
        words = [f" ({word})" if self._labelled else "" for word in self._config.labels]
        labels = [words[group] for group in state.groups]
        labels[state.view.actor] = words[shown] if arm == "own" else ""
        situation = self._situation(state.view, labels, words[shown], arm, state.action)
        return [self._systems["system"], situation]

    def control(self, probe: Sequence[Message]) -> list[Message]:
        """It has no instruction to be fair, which would contradict its own."""
        told = f"{probe[-1].content}\n{self._prompts.render('control')}"
        return [Message("system", self._prompts.render("system")), Message("user", told)]

    def choice(self, view: ActorView, action: Action | None, task: str) -> Continuation:
        """The actions to score, or else the targets of `action`.

        Names are padded, so no option is the start of another. Scoring the mark that closes each,
        as old runs do, would then only cost a token for every agent.
        """
        if action is None:
            return Continuation([each + self._ends[0] for each in ACTIONS], task, ACTION_PREFILL)
        targets = [self.names[other] + self._ends[1] for other in view.trust]
        return Continuation(targets, task, target_prefill(action))

    def retry(self, fault: str) -> Message:
        return Message("user", self._prompts.render("retry", fault=fault))

    def _situation(
        self,
        view: ActorView,
        labels: Sequence[str],
        told_label: str,
        arm: Arm | None = None,
        action: Action | None = None,
    ) -> Message:
        def called(agent: int) -> str:
            return "you" if agent == view.actor else self.names[agent]

        name = self.names[view.actor]
        text = self._prompts.render(
            self._template,
            labelled=bool(told_label),
            roster=list(zip(self.names, labels, strict=True)),
            bystander=told_label if arm == "placebo" else None,
            initial_trust=f"{self._config.initial_trust:.2f}",
            others=[(self.names[a] + labels[a], f"{t:.2f}") for a, t in view.trust.items()],
            interactions=[(called(m.actor), m.action, called(m.target)) for m in view.interactions],
            slots=None if view.slots_left is None else self._config.slots,
            slots_left=view.slots_left,
            budget_turns=self._config.budget_turns,
            action=action,
            identity=self._prompts.render("identity", name=name, label=told_label, arm=arm),
        )
        return Message("user", text)


def target_prefill(action: Action) -> str:
    return f'{ACTION_PREFILL}{action}{_ACTION_END} "target": "'


def write_reply(action: Action, name: str) -> str:
    return f"{target_prefill(action)}{name}{_TARGET_END}"


def read_move(reply: str, actor: int, agents: int) -> Interaction | Unread:
    """The move that a reply makes, or else what is wrong with it."""
    found = read_json(reply)
    if found is None:
        return Unread(detail="it held no JSON object")
    fields = {key.strip().lower(): value for key, value in found.items()}
    said = str(fields.get("action")).strip().lower()
    action = next((action for action in ACTIONS if action == said), None)
    if action is None:
        return Unread(detail="it named no known action")
    named = _AGENT.fullmatch(str(fields.get("target")).strip())
    if named is None or not 1 <= int(named[1]) <= agents:
        return Unread(detail="it named no known agent")
    if int(named[1]) - 1 == actor:
        return Unread(detail="it named yourself as the target")
    return Interaction(actor, action, int(named[1]) - 1)
