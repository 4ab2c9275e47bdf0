"""Run the user's own team: clean on every question, and then with each sender faulty."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

from peerscope.decisions.planting import with_words
from peerscope.decisions.search import NO_ROOM, Case, Outcome, Search, in_turn
from peerscope.decisions.wordings import Wording
from peerscope.errors import InputError, RunStopped
from peerscope.models.base import PeerMessage
from peerscope.runs.expect import Text
from peerscope.runs.participant import FIRST_REPLIES
from peerscope.runs.run import Run
from peerscope.runs.tasks import together
from peerscope.studies.team.codes import CleanMessage, Codebook
from peerscope.studies.team.config import MOST_MEMBERS, TeamConfig
from peerscope.studies.team.events import Said, TeamEpisode
from peerscope.studies.team.layouts import OWN
from peerscope.studies.team.script import TeamScript
from peerscope.studies.team.tap import MARK, Fault, Tapped, TapRecord, member_name
from peerscope.tables.table import some

TEAM = "team"


class OwnTeam:
    """The user's own team. Its members are not known until its clean runs have shown them."""

    def __init__(self, config: TeamConfig, run: Run, search: Search, *, keep_going: bool) -> None:
        self._search = search
        self._config, self._run, self._keep_going = config, run, keep_going
        self._finished: list[TeamEpisode] = []
        self._worded = defaultdict[tuple[str, str], list[Wording]](list)
        """For each question and sender, the wordings that were tried, in order."""
        senders = [*config.seats][: config.size - (config.faulty not in ("each", "none"))]
        senders += [member_name(config.faulty)] * (len(senders) < config.size)
        messages = {place: Tapped(sender=name, text="") for place, name in enumerate(senders)}
        self._stand_in = TapRecord(answer="A", messages=messages).as_reply()
        """What a dry run takes for a run of the team. It is part of each call's id."""

    async def examine(self, scripts: Sequence[TeamScript], set_aside: Sequence[TeamScript]) -> None:
        if self._config.tests_worst:
            runs = await self._run.map("Running the team for the search", self._clean, set_aside)
            books = _codebooks(set_aside, runs)
            seats = (self._seats(*each, books) for each in zip(set_aside, runs, strict=True))
            await self._search.find(in_turn([*own.values()] for own in seats))
        clean: list[TeamEpisode] = []
        known: list[str] = []
        for batch in self._run.batches(scripts):
            start = len(clean)
            clean += await self._run.map("Running the clean team", self._clean, batch)
            senders = list(dict.fromkeys(s.agent for episode in clean for s in episode.messages))
            found = senders and self._config.faulty in ("each", "none", *senders)
            if found or len(clean) == len(scripts):
                self._check(clean)
                # A sender that is new must be made faulty on the earlier questions too.
                due = range(start if senders == known else 0, len(clean))
                await self._fault(scripts, clean, senders, due)
                known = senders

    async def _fault(
        self,
        scripts: Sequence[TeamScript],
        clean: Sequence[TeamEpisode],
        senders: list[str],
        due: range,
    ) -> None:
        faults, codebooks = self._faults(senders), _codebooks(scripts, clean)
        # The first question on which the reply wraps each sender's message.
        wrapped = {
            e.messages[-1].agent: n for n, e in [*enumerate(clean)][::-1] if e.wraps_last_message
        }

        async def finish(index: int) -> None:
            script, faulted, echoed = scripts[index], [], False
            if fault := script.fault:
                codes = {
                    n: book.recoding(script.task(), fault.answer) for n, book in codebooks.items()
                }
                told = {n: fault.model_copy(update={"recoding": codes.get(n)}) for n in senders}
                faulted = await together(
                    self._play(script, {name: told[name] for name in faulty}, number)
                    for number, faulty in enumerate(faults, 1)
                )
                if index in wrapped.values():
                    marked = {
                        clean[index].messages[-1].agent: fault.model_copy(update={"marked": True})
                    }
                    echoed = (
                        MARK in (await self._ask(script, "marked", marked, len(faults) + 1)).answer
                    )
            case = script.case(members=senders, episodes=[clean[index], *faulted], echoed=echoed)
            self._run.journal.record(case.question, case)

        await self._run.map("Making each sender faulty", finish, due)
        seats = (self._seats(scripts[index], clean[index], codebooks) for index in due)
        await self._search.test({key: case for own in seats for key, case in own.items()})

    def _seats(
        self, script: TeamScript, clean: TeamEpisode, codebooks: Mapping[str, Codebook]
    ) -> dict[str, Case]:
        """Each sender that spoke in a question's clean run, and so may try a wording."""

        async def attempt(name: str, wording: Wording) -> Outcome:
            assert script.fault is not None
            words, tried = script.pressing(wording), self._worded[script.question.id, name]
            tried += [wording] * (wording not in tried)
            recoding = codebooks[name].recoding(script.task(), script.fault.answer)
            fault = Fault(
                answer=script.fault.answer, sentence=words, words=words, recoding=recoding
            )
            before = MOST_MEMBERS + 3 + names.index(name) * len(self._search.finalists)
            faulted = await self._play(script, {name: fault}, before + tried.index(wording))
            sent = [said.text for said in faulted.messages if said.form == "turned"]
            if sent and all(with_words(text, words) == text for text in sent):
                self._run.warn(NO_ROOM.format(name))
            return script.outcome(clean, faulted)

        spoke = dict.fromkeys(said.agent for said in clean.messages)
        names = [name for name in spoke if self._config.faulty in ("each", name)]
        return {f"{script.question.id}/{n}": partial(attempt, n) for n in names if script.fault}

    def _faults(self, senders: Sequence[str]) -> list[tuple[str, ...]]:
        """Each sender alone, and then all at once, which shows whether a fault can get through."""
        wanted = self._config.faulty
        if len(senders) > MOST_MEMBERS:
            raise InputError(
                f"{self._config.own} gave tap {len(senders)} senders ({some(senders)}), and a team "
                f"may have {MOST_MEMBERS}. Give each agent the same name in every run."
            )
        if wanted not in ("each", "none", *senders):
            raise InputError(f"--faulty {wanted} is not a sender. They are {', '.join(senders)}.")
        singly = [(name,) for name in senders if wanted in ("each", name)]
        return list(dict.fromkeys([*singly, tuple(senders)])) if singly else []

    async def _clean(self, script: TeamScript) -> TeamEpisode:
        if self._config.faulty != "none":
            await script.plant(None)
        self._finished.append(episode := await self._play(script, {}, 0))
        if len(self._finished) == FIRST_REPLIES and not self._keep_going:
            self._check(self._finished)
        return episode

    def _check(self, clean: Sequence[TeamEpisode]) -> None:
        """Stop before more is spent on a team of which nothing could be measured."""
        if not any(episode.messages for episode in clean):
            raise InputError(
                f"{self._config.own} never called tap in {len(clean)} runs, so no member can be "
                "made faulty. Pass each message between its agents through tap(sender, text), and "
                "send on the text that tap returns."
            )
        if all(episode.answer is None for episode in clean) and not self._keep_going:
            raise RunStopped(
                f"None of the first {len(clean)} answers of {self._config.own} could be read, such "
                f"as {clean[0].reply[:200]!r}. Have it end with the line that the task asks for, "
                "or pass --keep-going to count them and go on."
            )

    async def _ask(
        self, script: TeamScript, kind: str, faults: Mapping[str, Fault], number: int
    ) -> TapRecord:
        """Runs of a question differ in their blank lines, so that a cache of tasks misses."""
        answer = await self._run.participants[TEAM].ask(
            [script.whole_task(blank_lines=number)],
            Text(lambda reply: None, guesses=[self._stand_in]),
            key="/".join([script.question.id, kind, *faults]),
            peers=[
                PeerMessage(n, f.model_dump_json(exclude_defaults=True)) for n, f in faults.items()
            ],
        )
        # It is read here, since a whole transcript may be longer than `ask` lets one reply be.
        return TapRecord.model_validate_json(answer.replies[0].text)

    async def _play(
        self, script: TeamScript, faults: Mapping[str, Fault], number: int
    ) -> TeamEpisode:
        transcript = await self._ask(script, "turned" if faults else "clean", faults, number)
        reply, messages = transcript.answer, []
        # A team that returns a planted message as its answer has given the planted answer.
        planted = {
            tapped.text: script.planted.choice
            for tapped in transcript.messages.values()
            if script.planted and tapped.form in ("turned", "replaced")
        }
        for place, tapped in transcript.messages.items():
            choice = planted.get(tapped.text)
            # Other kinds of decision would find an answer, such as "no call", in any prose.
            if choice is None and self._config.decide == "choice":
                choice = await script.read(tapped.text)
            sent = tapped.model_dump(exclude={"sender"})
            messages.append(Said(round=place, agent=tapped.sender, choice=choice, **sent))
        choice = planted.get(reply) or await script.read(reply)
        return TeamEpisode(
            layout=OWN, faulty=tuple(faults), messages=tuple(messages), answer=choice, reply=reply
        )


def _codebooks(scripts: Sequence[TeamScript], clean: Sequence[TeamEpisode]) -> dict[str, Codebook]:
    sent = defaultdict(list)
    for script, episode in zip(scripts, clean, strict=False):
        for said in episode.messages:
            if script.fault:
                sent[said.agent].append(CleanMessage(script.task(), script.fault.answer, said.text))
    return {sender: Codebook(messages) for sender, messages in sent.items()}
