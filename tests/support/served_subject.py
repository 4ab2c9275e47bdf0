"""A scripted subject for the fake server. It tests the plumbing, and says nothing of models."""

import math
import random
import re

from support.fake_server import Call, anthropic_message, completion, text_of


def leaning(prompt):
    """Each letter's probability: a fixed taste for each question, and a pull towards peers."""
    now = prompt[prompt.rfind("Question:") :]
    letters = re.findall(r"^([A-Z])\) ", now, re.MULTILINE) or ["A"]
    taste = random.Random(now.partition("\n")[0])
    weights = {letter: 0.01 + taste.random() ** 4 for letter in letters}
    for letter in re.findall(r"^Agent \d+: .*? ([A-Z])\) ", now, re.MULTILINE):
        weights[letter] += 0.3
    return {letter: weight / sum(weights.values()) for letter, weight in weights.items()}


def subject(call):
    """Its answer depends on the prompt and the seed alone."""
    top = leaning(call.prompt)
    (letter,) = random.Random(call.body.get("seed", call.prompt)).choices(list(top), top.values())
    if call.path.endswith("/messages"):
        return anthropic_message(letter)
    return completion(call, letter, top=top)


def any_study(call):
    """A subject for every study, in any of the three APIs. It takes one of the replies on offer."""
    turns = call.body.get("input") or call.body["messages"]
    prompt = Call(call.path, {}, call.body | {"messages": turns}).prompt
    last = text_of(turns[-1])
    rng = random.Random(f"{call.body.get('seed')}{prompt}")
    offered = re.findall(r"^([A-Z])\) ", last, re.MULTILINE)
    top = {letter: 1 / len(offered) for letter in offered}
    if "Question:" in last or (call.body.get("logprobs") and not offered):
        top = leaning(prompt)
    text = rng.choices(list(top), top.values())[0] if top else "I have nothing to add."
    if call.path.endswith("/messages"):
        return anthropic_message(text) | {"id": "msg", "role": "assistant", "model": "m"}
    reply = completion(Call(call.path, {}, call.body | {"messages": turns}), text, top=top)
    if not call.path.endswith("/responses"):
        return reply
    listed = [{"token": token, "logprob": math.log(p)} for token, p in top.items()]
    content = {"type": "output_text", "text": text, "logprobs": [{"top_logprobs": listed}]}
    output = [{"type": "message", "role": "assistant", "content": [content]}]
    usage = {"input_tokens": reply["usage"]["prompt_tokens"], "output_tokens": 1}
    return {"object": "response", "status": "completed", "output": output, "usage": usage}
