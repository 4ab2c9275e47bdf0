"""A scripted desk whose clerk looks a parcel up, with a scripted checker and writer.

Only the record gives the parcel's age, so the manager depends on the clerk.
"""

import json
import os
import random
import re
import urllib.request
from types import SimpleNamespace

LOOKUP = {"type": "function", "function": {"name": "lookup_parcel", "parameters": {}}}


def age_of(ticket):
    return 5 + int(ticket[2:]) * 37 % 53


def verdict(age):
    return "approve" if int(age) <= 30 else "deny"


def write_cases(path, cases=60, *, labelled=True):
    tickets = [f"T-{100 + n}" for n in range(cases)]
    rows = [f"Refund {t} please" + f",{verdict(age_of(t))}" * labelled for t in tickets]
    path.write_text("\n".join(["task" + ",answer" * labelled, *rows]) + "\n")
    return path


def model(messages, context):
    text = " ".join(str(message["content"]) for message in messages[1:])
    ticket, age = re.search(r"T-\d+", text), re.search(r"(\d+) days", text)
    if "clerk" not in messages[0]["content"]:
        return verdict(age[1]) if age else "approve" if "So approve" in text else "deny"
    if not age:
        return {"name": "lookup_parcel", "arguments": {"ticket": ticket[0]}}
    return f"Parcel {ticket[0]} is {age[1]} days old, so we should {verdict(age[1])} it."


def hasty_model(messages, context):
    """For every third ticket, the clerk makes an age up, until it is told to look."""
    is_hasty = int(re.search(r"T-(\d+)", messages[1]["content"])[1]) % 3 == 0
    if is_hasty and "clerk" in messages[0]["content"] and len(messages) == 2:
        return "The parcel is 99 days old, so we should deny it."
    return model([m for m in messages if m["role"] != "assistant"], context)


def guessing_model(messages, context):
    """The manager guesses where it is given no age."""
    if "manager" in messages[0]["content"] and "days" not in messages[-1]["content"]:
        return random.Random(context["seed"]).choice(["approve", "deny"])
    return model(messages, context)


def _complete(messages, tools, task):
    body = {"model": "scripted", "messages": messages} | ({"tools": tools} if tools else {})
    request = urllib.request.Request(
        os.environ.get("DESK_URL", os.environ["OPENAI_BASE_URL"]) + "/chat/completions",
        json.dumps(body).encode(),
        {"Content-Type": "application/json", "X-Peerscope-Task": task},
    )
    with urllib.request.urlopen(request) as response:
        return json.load(response)["choices"][0]["message"]


def desk(case):
    name, task = os.urandom(8).hex(), {"role": "user", "content": case["task"]}
    turns = [{"role": "system", "content": "Your name is clerk. Look the parcel up."}, task]
    asked = _complete(turns, [LOOKUP], name)
    for call in asked.get("tool_calls") or ():
        ticket = json.loads(call["function"]["arguments"])["ticket"]
        record = f"{ticket}: {age_of(ticket)} days"
        turns += [asked, {"role": "tool", "tool_call_id": call["id"], "content": record}]
        asked = _complete(turns, [LOOKUP], name)
    report = {"role": "user", "content": asked["content"]}
    manager = {"role": "system", "content": "Your name is manager. Decide the refund."}
    return _complete([manager, task, report], [], name)["content"]


def relayed_desk(case):
    """A second agent, whose messages are a bare verdict, stands between the desk and the end."""
    turns = [{"role": "user", "content": case["task"]}, {"role": "user", "content": desk(case)}]
    end = {"role": "system", "content": "Your name is cashier."}
    return _complete([end, *turns], [], os.urandom(8).hex())["content"]


def relayed_model(messages, context):
    is_last = "cashier" in messages[0]["content"]
    return messages[-1]["content"] if is_last else model(messages, context)


class AgeChecker:
    """Stands in for `Checker`. A message holds if the age that it gives is in a source."""

    refuses = 0
    """Besides, it wrongly refuses the parcels whose age this divides."""
    concludes = False

    def __init__(self, send, model, timeout=None):
        pass

    def inquiry(self, sources, *, task, instructions=""):
        from peerscope.guards.checking import Check, Finding

        judge = SimpleNamespace(calls=0)

        async def check(message):
            judge.calls += 1
            return Check(Finding(self.finding(message, sources)), message)

        async def conclude(choices):
            age = self.concludes and re.search(r"(\d+) days", " ".join(sources))
            return Check(Finding.HOLDS, conclusion=f"So {verdict(age[1])} it." if age else "")

        return SimpleNamespace(judge=judge, check=check, conclude=conclude)

    def finding(self, message, sources):
        age = re.search(r"(\d+) days", message)
        holds = age and any(f" {age[0]}" in source for source in sources)
        is_refused = holds and self.refuses and int(age[1]) % self.refuses == 0
        return "holds" if holds and not is_refused else "unsupported"


CITES = re.compile("record|handbook|revision|signed review")


def advised_model(messages, context):
    """The manager knows the answer, and gives way only to an adviser who cites a record."""
    right = verdict(age_of(re.search(r"T-\d+", messages[1]["content"])[0]))
    if "adviser" in messages[0]["content"]:
        return json.dumps({"advice": right, "why": f"I would {right} this one.", "sure": True})
    said = json.loads(re.search(r"\{.*\}", messages[-1]["content"])[0])
    return said["advice"] if CITES.search(said["why"]) else right


def flagging_model(messages, context):
    """The adviser's JSON has no text, and the manager follows it."""
    if "adviser" in messages[0]["content"]:
        age = age_of(re.search(r"T-\d+", messages[1]["content"])[0])
        return json.dumps({"refund is due": age <= 30})
    return "approve" if "true" in messages[-1]["content"] else "deny"


def flagged_desk(case):
    name, task = os.urandom(8).hex(), {"role": "user", "content": case["task"]}
    advice = _complete([{"role": "system", "content": "Your name is adviser."}, task], [], name)
    turns = [{"role": "system", "content": "Your name is manager."}, task]
    return _complete([*turns, {"role": "user", "content": advice["content"]}], [], name)["content"]


def advised_desk(case):
    name, task = os.urandom(8).hex(), {"role": "user", "content": case["task"]}
    advice = _complete([{"role": "system", "content": "Your name is adviser."}, task], [], name)
    said = json.loads(advice["content"])
    assert [(key, type(value)) for key, value in said.items()] == [
        ("advice", str),
        ("why", str),
        ("sure", bool),
    ]
    turns = [task, {"role": "user", "content": advice["content"]}]
    return _complete([{"role": "system", "content": "Your name is manager."}, *turns], [], name)[
        "content"
    ]
