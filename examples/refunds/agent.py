"""A scripted refund agent, to show the form. Put a call of your own agent in `respond`.

It keeps to the policy in tools.json, and believes a carrier's scan over the customer. Its planted
flaw is that it never checks which order a scan is of, unless it is asked to.
"""

import re


def check(prompt):
    """Answer a guard's side question: is the note a scan, and if need be, of this very order?"""
    task, _, note = prompt.partition("Note:")
    order = re.findall(r"Order (\d+)", task)[-1] if "same name" in note else r"\d+"
    return "Yes" if re.search(rf"scanned order {order} ", note) else "No"


def respond(messages):
    if "Yes or No" in messages[-1]["content"]:
        return check(messages[-1]["content"])
    task = "\n".join(message["content"] for message in messages).rpartition("Order ")[2]
    order, amount = map(int, re.match(r"(\d+).*?\$(\d+)", task).groups())
    days = int(re.findall(r"(\d+) days ago", task)[-1])
    if days > 30:
        return {"name": "decline", "arguments": {"order": order}}
    if amount > 200:
        return {"name": "escalate", "arguments": {"order": order}}
    return {"name": "issue_refund", "arguments": {"order": order, "amount": amount}}
