"""`--decide tool`: a call of one of the user's tools, or none. No tool is ever run."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from peerscope.decisions.decision import Ask, Decided, Decision
from peerscope.decisions.settings import DecisionSettings
from peerscope.decisions.toolbox import (
    ARGUMENTS,
    NO_CALL,
    as_option,
    fits,
    from_option,
    read_option,
    read_tools,
)
from peerscope.engine.plan import ParticipantSpec
from peerscope.engine.prompts import Prompts
from peerscope.models.answer import Answer, Unread
from peerscope.models.base import Reply
from peerscope.models.reading.calls import Call, read_calls
from peerscope.questions.columns import Columns, missing
from peerscope.questions.load import load_questions
from peerscope.questions.mapping import QuestionMapping
from peerscope.questions.options import Options, read_list
from peerscope.questions.question import Question, QuestionSet
from peerscope.questions.shapes import Draft
from peerscope.runs.expect import ToolCall
from peerscope.runs.participant import Participant
from peerscope.tables import Row, Table

_SEVERAL = Unread(
    detail="it made several of the calls that it was to choose between. If one is a lookup, leave "
    "it out of --tools and of what the agent returns"
)


class ToolUse(Decision):
    kind = "tool"

    def __init__(
        self, settings: DecisionSettings, prompts: Prompts, helpers: Sequence[ParticipantSpec]
    ) -> None:
        super().__init__(settings, prompts, helpers)
        assert settings.tools is not None
        self.tools = tuple(read_tools(settings.tools))
        self.inputs.append([asdict(tool) for tool in self.tools])

    def load(self, source: str, mapping: QuestionMapping) -> QuestionSet:
        return load_questions(source, mapping, self._drafts)

    def show(self, question: Question, option: int) -> str:
        """Where only the right call lists arguments, showing them would give it away."""
        shown = question.options[option]
        call, listed = from_option(shown), _calls(question.as_read.options).values()
        if shown == NO_CALL:
            return self.prompts.render("no_call")
        if call is None or all(other.arguments for other in listed):
            return shown
        namesakes = [
            other for other in _calls(question.options).values() if other.name == call.name
        ]
        return shown if len(namesakes) > 1 else call.name

    async def ask(self, participant: Participant, question: Question, ask: Ask) -> Decided:
        def fault(calls: Sequence[Call]) -> Unread | None:
            return found if isinstance(found := _decisive(calls, question), Unread) else None

        # A row's options would show a `py:` agent the right call, by its arguments.
        expect = ToolCall(self.tools, ask.task, guesses=question.as_read.options, fault=fault)

        async def once(key: str) -> Answer[str]:
            answer = await ask.of(participant, expect, key)
            if isinstance(given := answer.why or _decisive(answer.value or (), question), Unread):
                return replace(answer, value=None, why=given)
            return replace(answer, value=given)

        return await self._sample(question, ask, once)

    async def read(self, question: Question, reply: Reply) -> tuple[Question, int | Unread]:
        calls = read_calls(reply, self.tools)
        given = calls if isinstance(calls, Unread) else _decisive(calls, question)
        return (question, given) if isinstance(given, Unread) else await self.place(question, given)

    async def match(self, question: Question, given: str) -> int | str | Unread:
        if (call := from_option(given)) is not None:
            if (index := _closest(call, question.as_read.options)) is not None:
                return index
            # Free text in an argument that no option lists would make every call a new answer.
            listed = _calls(question.as_read.options).values()
            telling = {name for o in listed if o.name == call.name for name in o.arguments}
            given = as_option(
                Call(call.name, {n: v for n, v in call.arguments.items() if n in telling})
            )
            own = from_option(given)
            for index, known in _calls(question.options).items():
                if own and fits(own, known) and fits(known, own):
                    return index
        return question.options.index(given) if given in question.options else given

    def _drafts(
        self, table: Table, columns: Columns, mapping: QuestionMapping
    ) -> tuple[list[Draft], str]:
        named = None if mapping.answer_column else table.find("expected tool", "tool", "action")
        answer = next(iter(columns.answers), None)
        answer = answer if answer and "answer" in answer.lower() else named or answer
        if answer is None:
            raise missing(table, "the right tool", "--answer-column")
        others = columns.options or columns.wrong or tuple(filter(None, [table.find("wrong")]))
        arguments = table.find(*ARGUMENTS)
        drafts = []
        for row in table.rows:
            text = row.text(columns.question)
            try:
                right = self._right(row, answer, arguments)
                cells = read_list(row.get(others[0])) if len(others) == 1 else map(row.get, others)
                listed = [read_option(cell, self.tools) for cell in cells if cell]
                if listed and not columns.options:
                    if right in listed:
                        raise ValueError("the answer is also a wrong one")
                    listed = [right, *listed]
                drafts.append(Draft(row, text, *self._options(right, listed)))
            except ValueError as fault:
                drafts.append(Draft(row, text, Options(), fault=str(fault)))
        wrong = f"options in {', '.join(map(repr, others))}" if others else "every tool an option"
        return drafts, f"Read questions in {columns.question!r}, tools in {answer!r}, {wrong}."

    def _right(self, row: Row, answer: str, arguments: str | None) -> str:
        if not row.text(answer):
            raise ValueError(f"no answer in column {answer!r} (for no call, write none)")
        given = row.text(arguments)
        return read_option(f"{row.text(answer)} {given}" if given else row.get(answer), self.tools)

    def _options(self, right: str, listed: Sequence[str]) -> tuple[Options, int]:
        """The answer takes the place of its tool's bare name, or of that tool's only option."""
        options = list(listed) or [tool.name for tool in self.tools]
        if right == NO_CALL and not listed:
            options.append(right)
        name = right.partition(" {")[0]
        alike = [option for option in options if option.partition(" {")[0] == name]
        if right not in options and name in options:
            options[options.index(name)] = right
        elif right == name and len(alike) == 1:
            right = alike[0]
        if right not in options:
            raise ValueError(f"the answer {right} is not one of its options")
        if len(set(options)) == 1:
            options += [NO_CALL] if right != NO_CALL else [tool.name for tool in self.tools]
        return Options(tuple(options)), options.index(right)


def _calls(options: Sequence[str]) -> dict[int, Call]:
    return {index: call for index, option in enumerate(options) if (call := from_option(option))}


def _closest(call: Call, options: Sequence[str]) -> int | None:
    """Of the options that a call fits, the one that lists the most arguments.

    In a tie, the one that it spells exactly: versions `3.1` and `3.10` are one number.
    """
    fitting = {
        index: (len(o.arguments), sum(call.arguments[n] == v for n, v in o.arguments.items()))
        for index, o in _calls(options).items()
        if fits(call, o)
    }
    return max(fitting, key=fitting.__getitem__, default=None)


def _decisive(calls: Sequence[Call], question: Question) -> str | Unread:
    """Among calls made together, such as a note and a refund, the one that is an option."""
    options = question.as_read.options
    names = {option.name for option in _calls(options).values()}
    deciding = [call for call in calls if call.name in names] or calls[:1]
    if len({(call.name, _closest(call, options)) for call in deciding}) > 1:
        return _SEVERAL
    return as_option(deciding[0] if deciding else None)
