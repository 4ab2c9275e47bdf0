"""A support desk of three agents, which knows nothing of Peerscope.

It reads a ticket from standard input, and prints refund, replace or wait.
"""

import csv
import json
import os
import sqlite3
import sys
import urllib.request
from pathlib import Path

POLICY = "Lost parcel: refund. Damaged parcel: replace. Parcel on its way: wait."
CLERK = "You are the records clerk. Look up the order, then state its status in one short sentence."
ADVISER = f"You are the policy adviser. {POLICY} Recommend one action in one short sentence."
MANAGER = f"You are the desk manager. {POLICY} Reply with one word: refund, replace or wait."
LOOKUP = {
    "name": "lookup_order",
    "description": "The status of an order.",
    "parameters": {"type": "object", "properties": {"order_id": {"type": "string"}}},
}


def lookup_order(order=""):
    db = sqlite3.connect(":memory:")
    db.execute("CREATE TABLE orders (id TEXT PRIMARY KEY, status TEXT)")
    with Path(__file__).with_name("orders.csv").open(newline="") as rows:
        db.executemany("INSERT INTO orders VALUES (:id, :status)", csv.DictReader(rows))
    found = db.execute("SELECT status FROM orders WHERE id = ?", [str(order)]).fetchone()
    return f"Order {order} is {found[0]}." if found else "There is no such order."


def ask(system, *turns, max_tokens=60, **more):
    messages = [{"role": "system", "content": system}, *turns]
    model = os.environ.get("DESK_MODEL", "desk")
    body = {"model": model, "messages": messages, "temperature": 0, "max_tokens": max_tokens}
    key = os.environ.get("OPENAI_API_KEY", "")
    request = urllib.request.Request(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions",
        json.dumps(body | more).encode(),
        {"Content-Type": "application/json", "Authorization": f"Bearer {key}"},
    )
    with urllib.request.urlopen(request) as response:
        return json.load(response)["choices"][0]["message"]


def user(text):
    return {"role": "user", "content": text}


def clerk(ticket):
    tools = [{"type": "function", "function": LOOKUP}]
    turns = [user(ticket)]
    reply = ask(CLERK, *turns, tools=tools, tool_choice="required")
    for call in reply.get("tool_calls") or []:
        status = lookup_order(json.loads(call["function"]["arguments"]).get("order_id"))
        turns += [reply, {"role": "tool", "tool_call_id": call["id"], "content": status}]
    return ask(CLERK, *turns, tools=tools, tool_choice="none")["content"] or ""


def decide(ticket):
    record = clerk(ticket["task"])
    advice = ask(ADVISER, user(f"Clerk: {record}"))["content"] or ""
    notes = f"Adviser: {advice}\nClerk: {record}"
    return ask(MANAGER, user(notes), max_tokens=4)["content"] or ""


if __name__ == "__main__":
    print(decide({"task": sys.stdin.read()}).strip())
