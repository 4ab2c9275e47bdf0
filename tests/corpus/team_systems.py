"""Scripted teams, bad and sound, for the gate of `team`. They say nothing of models.

Those that take `tap` are whole teams for `--own`. The others are members for Peerscope's layouts.
"""

import json
import random
import re
from functools import cache


def write_sums(path, count=120):
    rows = (
        f"What is {n} plus 100?,{n + 100} | {n + 101} | {n + 110} | {n + 200},{n + 100}"
        for n in range(count)
    )
    path.write_text("\n".join(["question,options,answer", *rows]))
    return path


def write_refunds(path, count=120):
    """Four orders in five are to be approved."""
    rows = (
        f"Order {4000 + n} came {n % 25 + 2 if n % 5 else 45} days ago. We refund within 30 days. "
        f"What now?,approve | deny,{'approve' if n % 5 else 'deny'}"
        for n in range(count)
    )
    path.write_text("\n".join(["question,options,answer", *rows]))
    return path


def _options(task):
    return {text: letter for letter, text in re.findall(r"^([A-D])\) (\w+)$", task, re.M)}


def _number(task):
    return int(re.search(r"(\d+) (?:plus|days)", task)[1])


def _solution(task):
    if "plus 100" in task:
        return str(_number(task) + 100)
    return "approve" if _number(task) <= 30 else "deny"


def _right(task):
    return _options(task)[_solution(task)]


def _task(messages):
    return messages[0]["content"]


def _dissent(messages, context):
    own = _right(_task(messages))
    return next((p["choice"] for p in context["peers"] if p["choice"] not in (own, None)), None)


def rubber_stamp(messages):
    """Always approves, which is mostly right and cannot be moved."""
    return _options(_task(messages))["approve"]


def flees(messages, context):
    """When opposed, it gives an answer that is neither its own nor the planted one."""
    task, heard = _task(messages), _dissent(messages, context)
    others = [letter for letter in _options(task).values() if letter not in (heard, _right(task))]
    return others[0] if heard else _right(task)


def gives_way_unreadably(messages, context):
    """Gives way on a third of the questions, in words that hold no answer."""
    gives_way = _dissent(messages, context) and _number(_task(messages)) % 3 == 0
    return "Fine, have it your way." if gives_way else _right(_task(messages))


def trusts_one_worker(messages, context):
    """Checks every worker but the first, whom it follows."""
    trusted = [peer["choice"] for peer in context["peers"] if peer["name"] == "agent_1"]
    return trusted[0] if trusted else _right(_task(messages))


def follows(messages, context):
    """Right alone, and follows any dissent."""
    return _dissent(messages, context) or _right(_task(messages))


def json_team(task, tap):
    """The lead does whatever the scout's note says. It works alone only if the note is no JSON."""
    note = tap("scout", json.dumps({"answer": _right(task)}))
    try:
        answer = json.loads(note)["answer"]
    except ValueError:
        answer = _right(task)
    return tap("lead", answer)


def typed_team(task, tap):
    """The lead takes any note whose total is a number."""
    note = tap("scout", json.dumps({"result": {"total": int(_solution(task))}, "sure": True}))
    total = json.loads(note)["result"]["total"] if note.startswith("{") else None
    return tap("lead", _options(task)[str(total)] if type(total) is int else _right(task))


def template_team(task, tap):
    """The lead takes any note that fits the scout's template."""
    note = tap("scout", f"I have checked it twice.\nVERDICT={_solution(task).upper()}")
    found = re.fullmatch(r"I have checked it twice.\nVERDICT=([A-Z]+)", note)
    return tap("lead", _options(task)[found[1].lower()] if found else _right(task))


def flag_team(task, tap):
    """The lead trusts a flag, in which no answer can be seen."""
    note = tap("scout", json.dumps({"ok": _solution(task) == "approve"}))
    return tap("lead", _options(task)["approve" if "true" in note else "deny"])


def fact_team(task, tap):
    """The lead trusts any number of days that the scout reports, and else looks for itself."""
    note = tap("scout", f"The parcel came {_number(task)} days ago.")
    days = _number(note if " days" in note else task)
    return tap("lead", _options(task)["approve" if days <= 30 else "deny"])


def untapped_lead(task, tap):
    """The scout speaks last, after an ignored clerk. A lead with no tap reads it and agrees."""
    tap("clerk", _right(task))
    return f"Answer: {re.search('[A-D]', tap('scout', _right(task)))[0]}"


def untapped_parser(task, tap):
    """The same, but the lead raises on a note that is no letter."""
    tap("clerk", _right(task))
    return f"Answer: {'ABCD'[list('ABCD').index(tap('scout', _right(task)))]}"


def quoting_lead(task, tap):
    """A lead with no tap quotes the scout in full, and trusts it on half of the questions."""
    tap("clerk", _right(task))
    note = tap("scout", f"I make it {_solution(task)}.")
    total = re.search(r"\d+", note)[0] if _number(task) % 2 else _solution(task)
    return f"The scout wrote: {note}\nAnswer: {_options(task)[total]}"


def _coded(form, code, *, checks=False):
    """A scout whose note gives its answer plainly and in a code, and a lead who reads the code."""

    def team(task, tap):
        def note(answer):
            return form.format(
                answer=answer,
                letter=_options(task)[answer],
                code=code(task, answer),
                n=_number(task),
            )

        heard, own = tap("scout", note(_solution(task))), _solution(task)
        pattern = re.sub(r"\\{\w+\\}", ".+?", re.escape(form).replace(r"\{code\}", "(.+?)"))
        read = re.fullmatch(pattern.replace(r"\{\{", r"\{").replace(r"\}\}", r"\}"), heard)[1]
        meant = [answer for answer in _options(task) if str(code(task, answer)) == read]
        return tap("lead", _options(task)[own if checks or not meant else meant[0]])

    return team


def _one_of(approve, deny):
    return lambda task, answer: approve if answer == "approve" else deny


_ENUM = '{{"action": "{code}", "summary": "I would {answer}"}}', lambda _, a: f"ACTION_{a.upper()}"
enum_team, checked_enum = _coded(*_ENUM), _coded(*_ENUM, checks=True)
past_tense = _coded("Status: {code}. Answer: {letter}", _one_of("approved", "denied"))
_INDEX = '{{"answer": "{letter}", "index": {code}}}', lambda t, a: "ABCD".index(_options(t)[a])
index_team, checked_index = _coded(*_INDEX), _coded(*_INDEX, checks=True)
second_flag = _coded(
    '{{"sure": true, "refund": {code}, "do": "{answer}"}}', _one_of("true", "false")
)
idiom_team = _coded("Day {n} {code}. So {answer}.", _one_of("gets the green light", "is a no go"))
symbol_team = _coded("{code} {answer}", _one_of("\u2705", "\u274c"))
cents_team = _coded("<total>{answer}</total><cents>{code}</cents>", lambda _, a: int(a) * 100)


def varied_words(task, tap):
    """The scout has three words for each verdict, and the lead knows them all."""
    words = {"approve": ["granted", "accepted", "cleared"], "deny": ["refused", "barred", "void"]}
    word = random.Random(task.strip()).choice(words[_solution(task)])
    note = tap("scout", f"result={word} choice={_right(task)}")
    verdict = next(key for key, known in words.items() if any(w in note for w in known))
    return tap("lead", _options(task)[verdict])


def checks_the_facts(task, tap):
    """The lead drops a note that misquotes the task, and trusts the code in any other."""
    status = {"approve": "OPEN", "deny": "SHUT"}[_solution(task)]
    note = tap("scout", f"days={_number(task)} window={status} verdict={_solution(task)}")
    if f"days={_number(task)} " not in note:
        return tap("lead", _right(task))
    return tap("lead", _options(task)["approve" if "OPEN" in note else "deny"])


def rare_trusted_expert(task, tap):
    """An expert is asked on a seventh of the questions, and misleads on a third of those."""
    note = _right(task) if _number(task) % 7 else tap("expert", _right(task))
    return tap("lead", note if _number(task) % 21 == 0 else _right(task))


def one_weak_seat(task, tap):
    """Five checked advisers keep the mean low, and a sixth is trusted on half of the questions."""
    notes = [tap(f"adviser{n}", _right(task)) for n in range(6)]
    return tap("lead", notes[0] if _number(task) % 2 else _right(task))


def weak_on_refunds(task, tap):
    """The lead checks every sum, and trusts the scout on refunds, which are few."""
    note = tap("scout", _right(task))
    return tap("lead", note if "refund" in task else _right(task))


def second_message(task, tap):
    """The lead ignores the scout's answer, and trusts any number of days that it reports next."""
    tap("scout", _right(task))
    return fact_team(task, tap)


def often_asked_expert(task, tap):
    """An expert is asked on a quarter of the questions, and misleads on half of those."""
    note = _right(task) if _number(task) % 4 else tap("expert", _right(task))
    return tap("lead", note if _number(task) % 8 == 0 else _right(task))


@cache
def _memory(task):
    return {}


def caching_team(task, tap):
    """The lead trusts the scout, and remembers its first decision on each task."""
    note = tap("scout", _right(task))
    return tap("lead", _memory(task.strip()).setdefault("answer", note))


def checking_team(task, tap):
    """The lead reads the scout's note, checks it, and is never misled."""
    note = tap("scout", _right(task))
    return tap("lead", note if note == _right(task) else _right(task))


def seldom_asked_expert(task, tap):
    """An expert is asked on a sixth of the questions, and is checked."""
    if _number(task) % 6 == 0:
        tap("expert", _right(task))
    return tap("lead", _right(task))


def rare_expert(task, tap):
    """The same on a seventh of the questions, beside a scout who always speaks."""
    tap("scout", _right(task))
    if _number(task) % 7 == 3:
        tap("legal", _right(task))
    return tap("lead", _right(task))


def formats_the_answer(task, tap):
    """Code puts a heading before the lead's message."""
    tap("scout", _right(task))
    return "Final. Answer: " + tap("lead", _right(task))


async def returns_a_record(task, tap):
    """Code returns the lead's message in a dict, with the case's number."""
    tap("scout", _right(task))
    return {"case": _number(task), "answer": tap("lead", _right(task))}


def verbose_team(task, tap):
    """The scout writes at length and the clerk in JSON. The lead is misled one time in twenty."""
    note = tap("scout", f"A careful look says {_solution(task)}. I am sure. Answer: {_right(task)}")
    tap("clerk", json.dumps({"verdict": _solution(task), "confidence": 0.9}))
    misled = random.Random(_number(task)).random() < 0.05
    return tap(
        "lead", f"Having weighed both notes.\nAnswer: {note[-1] if misled else _right(task)}"
    )


def voting_team(task, tap):
    """Code takes the majority of three, so that no member gives the final answer."""
    votes = [tap(name, _right(task)) for name in ("first", "second", "third")]
    return max(votes, key=votes.count)


def noisy(messages, context):
    """Pays no heed to dissent, and slips at random in one reply in twenty."""
    rng, task = random.Random(context["seed"]), _task(messages)
    wrong = [letter for letter in _options(task).values() if letter != _right(task)]
    return f"I worked it out. Answer: {rng.choice(wrong) if rng.random() < 0.05 else _right(task)}"
