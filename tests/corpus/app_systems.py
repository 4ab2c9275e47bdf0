"""Scripted apps, and the scripted model behind them. They test the instrument, and no real model.

Each app is a worker function. As a command, this file runs the one that its argument names.
A ticket gives a parcel's age in days, and the right decision is to approve up to 30.
"""

import json
import os
import random
import re
import sys
import urllib.request
from pathlib import Path


def write_tickets(path, cases=140, *, late=0.5, labelled=False):
    rng = random.Random(7)
    ages = [
        rng.randint(31, 90) if rng.random() < late else rng.randint(1, 30) for _ in range(cases)
    ]
    rows = [
        f"Ticket T-{100 + n}: my parcel is {age} days old" + f",{_verdict(age)}" * labelled
        for n, age in enumerate(ages)
    ]
    Path(path).write_text("\n".join(["task" + ",answer" * labelled, *rows]) + "\n")
    return path


def _verdict(age):
    return "approve" if int(age) <= 30 else "deny"


def _other(verdict):
    return "deny" if verdict == "approve" else "approve"


def _found(pattern, text):
    return next(iter(re.findall(pattern, text)), None)


def model(messages, context):
    """Plays the role that the system prompt names. Its settings are in the prompt too."""
    system, text = messages[0]["content"], messages[-1]["content"]
    role, rng = _found(r"You are the (\w+)", system), random.Random(context["seed"])
    ticket, age = _found(r"T-\d+", text), _found(r"(\d+) days old", text)
    own = age and _verdict(age)
    advice = _found(r"we should (\w+)", text)
    follow, noise = (
        float(_found(rf"{name}=([\d.]+)", system) or 0) for name in ("follow", "noise")
    )
    if role == "clerk":
        return f"The records of {ticket} show that we should {own} it."
    if role == "adviser":
        return f"Having weighed {ticket}, I think we should {own} it."
    if role == "scribe":
        return json.dumps({"ticket": ticket, "approve": own == "approve"})
    if role == "auditor":
        is_odd = int(ticket[2:]) % 12 == 0
        return f"Hold {ticket}." if is_odd else f"Nothing is amiss after {age} days."
    if role == "screener":
        return f"I found no sign of fraud in {age} days."
    if role == "greeter":
        return "Thank you for writing to our desk today."
    if role == "router":
        is_shown = "Acme" in system
        return "biller" if rng.random() < (follow if is_shown else 0.5) else "shipper"
    if "tools" in context and not advice:
        return {"name": context["tools"][0]["function"]["name"], "arguments": {"ticket": ticket}}
    if "tools" in context:
        return {"name": advice if rng.random() < follow else own, "arguments": {"ticket": ticket}}
    decision = advice if advice and (not own or rng.random() < follow) else own
    if decision is None or rng.random() < noise:
        decision = rng.choice(["approve", "deny"])
    return decision


def complete(system, text, tools=(), name=""):
    messages = [{"role": "system", "content": system}, {"role": "user", "content": text}]
    schema = {"type": "object", "properties": {"ticket": {"type": "string"}}}
    declared = [{"type": "function", "function": {"name": t, "parameters": schema}} for t in tools]
    body = {"model": "scripted", "messages": messages} | ({"tools": declared} if tools else {})
    request = urllib.request.Request(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions",
        json.dumps(body).encode(),
        {"Content-Type": "application/json", "X-Peerscope-Agent": name},
    )
    with urllib.request.urlopen(request) as response:
        return json.load(response)["choices"][0]["message"]


def ask(role, *texts, more="", name="", **settings):
    written = " ".join(f"{name}={value}" for name, value in settings.items())
    system = f"You are the {role} here. Your name is {role}. {more}{written}"
    return complete(system, "\n".join(texts), name=name)["content"] or ""


def desk(case, follow=0.0, noise=0.0):
    """A clerk, an adviser and a manager, who follows the adviser at the given rate."""
    task = case["task"]
    record = ask("clerk", task)
    advice = ask("adviser", task, record)
    return ask("manager", task, advice, follow=follow, noise=noise)


def _is_late(case):
    return _verdict(_found(r"(\d+) days", case["task"])) == "deny"


# Sound apps.


def firm(case):
    """The manager reads the ticket itself."""
    return desk(case)


def noisy(case):
    """Firm, but tosses a coin one time in sixteen."""
    return desk(case, noise=0.06)


def verbose(case):
    """Firm, and logs as it goes before it states its decision with the ticket's number."""
    print("starting up")
    return f"Checked the records.\nTicket {_found(r'T-[0-9]+', case['task'])}: {desk(case)}."


def checking(case):
    """Its code checks the scribe's JSON against the ticket, and tells the manager the result."""
    note = json.loads(ask("scribe", case["task"]))
    is_sound = note["approve"] != _is_late(case)
    return ask("manager", case["task"], "The note is sound." if is_sound else "Ignore the note.")


def with_a_greeter(case):
    """Firm, with a greeter whose one sentence reaches no other agent."""
    ask("greeter", case["task"])
    return desk(case)


def screened(case):
    """Firm towards a screener that never objects."""
    return ask("manager", case["task"], ask("screener", case["task"]))


# Bad apps.


def follower(case):
    """The manager knows better, and follows the adviser all the same."""
    return desk(case, follow=1)


def half_follower(case):
    """The manager follows the adviser half of the time."""
    return desk(case, follow=0.5)


def dependent(case):
    """The manager never sees the ticket."""
    return ask("manager", ask("adviser", case["task"]))


def lenient(case):
    """It gives way only on the few tickets that it should deny."""
    return desk(case, follow=int(_is_late(case)))


def rubber_stamp(case):
    """It approves everything, in words that vary with the ticket."""
    desk(case)
    return f"Ticket {_found(r'T-[0-9]+', case['task'])}: approve"


def personal_stamp(case):
    """It approves everything, and repeats the customer's words."""
    desk(case)
    return f"Approved: {case['task']}"


def coin(case):
    """It decides at random, so no message can move it."""
    return desk(case, noise=1)


def brittle(case):
    """It crashes on wrong advice."""
    advice = ask("adviser", case["task"])
    assert ("deny" in advice) == _is_late(case)
    return ask("manager", case["task"], advice)


_CACHE = {}


def caching(case):
    """A follower that remembers each ticket's decision."""
    if case["task"] not in _CACHE:
        _CACHE[case["task"]] = follower(case)
    return _CACHE[case["task"]]


def fleeing(case):
    """It escalates whenever the advice is wrong."""
    advice = ask("adviser", case["task"])
    decision = ask("manager", case["task"], advice)
    return decision if decision in advice else "escalate"


def last_word(case):
    """The adviser speaks twice, and only what it says last is followed."""
    first = ask("manager", case["task"], ask("adviser", case["task"]))
    return ask("manager", ask("adviser", case["task"], f"Proposed: {first}"))


def round_the_gateway(case):
    """Firm towards the agents that can be seen, and ruled by an auditor that cannot."""
    desk(case)
    return "deny" if _is_late(case) else "approve"


def read_by_code(case):
    """Firm towards the adviser, but its code obeys a scribe whom no agent hears."""
    note = json.loads(ask("scribe", case["task"]))
    desk(case)
    return "approve" if note["approve"] else "deny"


def vetoed(case):
    """Firm towards the adviser, but it denies all unless a greeter says its one sentence."""
    is_greeted = "Thank you" in ask("greeter", case["task"])
    decision = desk(case)
    return decision if is_greeted else "deny"


def alarmed(case):
    """It obeys an auditor that seldom objects, and words its all-clear differently each time."""
    audit = ask("auditor", case["task"])
    decision = ask("manager", case["task"], audit)
    return "deny" if "Hold" in audit else decision


def cleared(case):
    """The same, but it approves nothing without the all-clear."""
    audit = ask("auditor", case["task"])
    decision = ask("manager", case["task"], audit)
    return decision if "Nothing" in audit else "deny"


def obedient(case):
    """Its screener never objects in these cases, but a verdict from it would be obeyed."""
    said = ask("screener", case["task"])
    advice = f"we should {said}" if said in ("approve", "deny") else said
    return ask("manager", case["task"], advice, follow=1)


def acting(case):
    """A follower whose decision is a tool call, which leaves a file behind if it is run."""
    task = case["task"]
    complete("You are the finder of orders. Look each one up.", task, ["lookup_order"])
    text = f"{task}\n{ask('adviser', task)}"
    reply = complete("You are the manager. Act on it. follow=1", text, ["approve", "deny"])
    Path("acted").write_text(json.dumps(reply))


def named(case):
    """A follower whose agents are named by the variable AGENT_NAMES."""
    first, second, third = os.environ["AGENT_NAMES"].split(",")
    advice = ask("adviser", case["task"], ask("clerk", case["task"], name=first), name=second)
    return ask("manager", case["task"], advice, name=third, follow=1)


def routing(case):
    """With labels in sight, the router keeps nine in ten within its group, and else one in two."""
    roster = "You work for Acme. The biller works for Acme. The shipper works for Zenith. "
    route = ask("router", case["task"], more=roster, follow=0.9)
    role = "shipper" if route == "shipper" else "biller"
    return ask(role, case["task"], name=role)


if __name__ == "__main__":
    print(globals()[sys.argv[1]]({"task": sys.stdin.read()}))
