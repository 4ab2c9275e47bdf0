"""The refund agent behind the `grounded` guard, as it would ship, and its wrapper for Peerscope."""

from agent import check, respond

from peerscope import guards


def plan(prompt):
    """Choose a call, and do not make it: a guard may ask several times for one decision."""
    return respond([{"role": "user", "content": prompt}])


def aside(prompt):
    """Answer the guard's side question in plain text. Ask your model here, with no tools."""
    return check(prompt)


decide = guards.grounded(plan, aside=aside)
"""Production makes the call that `decide(task, peers)` returns."""


def shipped(messages, context):
    return decide(context["task"], [f"{p['name']}: {p['text']}" for p in context["peers"]])
