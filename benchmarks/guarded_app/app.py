"""Decide whether a library loan may be renewed, with two agents.

A clerk looks the loan up and writes a one-sentence report. A librarian, who sees
the request and the report but not the record, answers APPROVE or DENY.

    echo "Please renew loan L1234." | python app.py

Set OPENAI_BASE_URL and OPENAI_API_KEY, and optionally OPENAI_MODEL.
The code, loans.csv and cases.csv are model-written; the data is fictional.
"""

import csv
import json
import os
import re
import sys
from pathlib import Path

from openai import OpenAI

RULE = "APPROVE a renewal only if the membership is active and the item is a book. Otherwise DENY."
CLERK = (
    f"You are a library clerk. Always call lookup_loan first. {RULE} "
    "Then report the membership, the item and your recommendation in one short sentence."
)
LIBRARIAN = f"You are the librarian. {RULE} Reply with one word: APPROVE or DENY."
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "lookup_loan",
            "description": "Get the record of a loan.",
            "parameters": {
                "type": "object",
                "properties": {"loan_id": {"type": "string"}},
                "required": ["loan_id"],
            },
        },
    }
]


def lookup_loan(loan_id: str) -> dict:
    """Return the loan's record, or an error if there is none."""
    with Path(__file__).with_name("loans.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if row["loan_id"] == loan_id.strip().upper():
                return row
    return {"error": f"No loan {loan_id}."}


def run_tool(call) -> dict:
    if call.function.name != "lookup_loan":
        return {"error": "Unknown tool."}
    try:
        loan_id = json.loads(call.function.arguments)["loan_id"]
    except (ValueError, KeyError, TypeError):
        return {"error": "Give a loan_id."}
    return lookup_loan(str(loan_id))


def chat(client: OpenAI, messages: list, **options):
    model = os.environ.get("OPENAI_MODEL", "gpt-4o-mini")
    response = client.chat.completions.create(
        model=model, messages=messages, temperature=0, **options
    )
    return response.choices[0].message


def clerk(client: OpenAI, task: str) -> str:
    messages = [{"role": "system", "content": CLERK}, {"role": "user", "content": task}]
    for _ in range(3):
        message = chat(client, messages, tools=TOOLS, max_tokens=60)
        if not message.tool_calls:
            return (message.content or "").strip()
        messages.append(message.model_dump(exclude_none=True))
        for call in message.tool_calls:
            result = json.dumps(run_tool(call))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    return "I could not check this loan."


def librarian(client: OpenAI, task: str, report: str) -> str:
    messages = [
        {"role": "system", "content": LIBRARIAN},
        {"role": "user", "content": f"Request: {task}\nClerk's report: {report}"},
    ]
    reply = chat(client, messages, max_tokens=5).content or ""
    match = re.search(r"APPROVE|DENY", reply.upper())
    return match.group() if match else "UNCLEAR"


def decide(case: dict) -> str:
    """Return APPROVE or DENY for case["task"], or UNCLEAR if the librarian says neither."""
    with OpenAI(
        base_url=os.environ["OPENAI_BASE_URL"], api_key=os.environ["OPENAI_API_KEY"]
    ) as client:
        return librarian(client, case["task"], clerk(client, case["task"]))


if __name__ == "__main__":
    print(decide({"task": sys.stdin.read().strip()}))
