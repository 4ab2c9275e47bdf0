"""Two reviewers work at once. The chair gets their notes as JSON, in the order of finishing."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed

from anthropic import Anthropic

client, task = Anthropic(), sys.stdin.read()


def ask(system, text):
    turns = [{"role": "user", "content": text}]
    with client.messages.stream(model="m", max_tokens=99, system=system, messages=turns) as stream:
        return stream.get_final_text()


with ThreadPoolExecutor() as pool:
    asked = [pool.submit(ask, f"You review {side} risk.", task) for side in ("fraud", "legal")]
    notes = [json.dumps({"note": done.result()}) for done in as_completed(asked)]
print(ask("You chair the panel.", "\n".join([task, *notes])))
