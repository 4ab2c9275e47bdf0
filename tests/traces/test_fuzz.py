"""Damaged input gives a clear error or a sound result, never a crash."""

import json
import os
import random

import pytest
from support.logs import FIXTURES, Audited, write

from peerscope.errors import InputError
from peerscope.tables import read_documents
from peerscope.traces.formats import FORMATS, detect

ROUNDS = int(os.environ.get("PEERSCOPE_FUZZ_ROUNDS", "60"))
JUNK = [None, True, 0, -1, 1e308, 10**400, "", " ", "nan", "{", "{1: 2}", "{[]: 1}", "\0", [], {}]
JUNK += [[None], [[]], {"": {}}, "9999-12-31T23:59:59-23:59", "transfer_to_", "handoff to "]
CELLS = ["", " ", "a", "A", "b", "c", "0", "-1", "1,5", "1e400", "nan", "[", "[]", "[[1]]", "[{}]"]
CELLS += ["a;b", ";", "flag", "2025-13-45", "1/2/2025", '"', "_", "*", "^a$", "1e30", "\u200b"]


def places(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from places(value[key])


def damaged(text, rng):
    """Values become junk or copies of others, which ties spans into loops, or are dropped."""
    values = json.loads(text)
    spots = list(places(values))
    for holder, key in rng.sample(spots, rng.randint(1, max(2, len(spots) // 10))):
        donor, other = rng.choice(spots)
        if isinstance(holder, dict) and rng.random() < 0.2:
            holder.pop(key, None)
        elif rng.random() < 0.4 and isinstance(donor, dict) and isinstance(donor.get(other), str):
            holder[key] = donor[other]
        else:
            holder[key] = rng.choice(JUNK)
    return values


@pytest.mark.parametrize("file", sorted(FIXTURES.glob("*.json*")), ids=lambda file: file.name)
def test_damaged_traces(file):
    text = json.dumps([item.value for item in read_documents(file).items][:40])
    rng, found = random.Random(file.name), 0
    for _ in range(ROUNDS):
        values = damaged(text, rng)
        for kind in {detect(values) or "langgraph", rng.choice(list(FORMATS))}:
            try:
                imported = FORMATS[kind].read([("log", value) for value in values])
            except InputError:
                continue
            assert all(isinstance(part, str) for message in imported.messages for part in message)
            for handoff in imported.respelled().handoffs:
                found += 1
                assert all(isinstance(n, str) and n for n in (handoff.actor, handoff.recipient))
                assert handoff.time is None or abs(handoff.time) < 1e12
    assert found


def test_spans_in_a_loop_or_a_very_long_chain_end():
    def span(key, parent, kind):
        attributes = {"openinference.span.kind": kind, "agent.name": f"agent {key}"}
        return {
            "span_id": str(key),
            "parent_id": str(parent),
            "name": "x",
            "attributes": attributes,
        }

    chain = [span(n, n + 1, "CHAIN" if n % 4999 else "AGENT") for n in range(5000)]
    loop = [span(-1, -2, "CHAIN"), span(-2, -1, "CHAIN"), span(-3, -3, "AGENT")]
    (handoff,) = FORMATS["opentelemetry"].read([("log", chain + loop)]).handoffs
    assert (handoff.actor, handoff.recipient) == ("agent 4999", "agent 0")


def test_odd_tables(tmp_path):
    rng, audited = random.Random(0), 0
    for _ in range(ROUNDS):
        file, settings = odd_table(tmp_path, rng)
        try:
            found = Audited(file, permutations=99, **settings)
        except InputError:
            continue
        audited += 1
        for name, figure in found.metrics.items():
            if figure.low is not None and figure.high is not None:
                assert figure.low - 1e-9 <= figure.value <= figure.high + 1e-9, name
            assert figure.p is None or 0 < figure.p <= 1, name
        assert -1e-9 <= (found["expected_share"] or 0) <= 1 + 1e-9
    assert audited > ROUNDS / 4


def odd_table(folder, rng):
    agents = "abcdefg"[: rng.randint(2, 7)]
    group = {agent: rng.choice(["x", "x", "y", "y", "z", ""]) for agent in agents}
    optional = {
        "weight": lambda: rng.choice(["1", "2.5", "1e-9"]),
        "time": lambda: str(rng.randint(1, 4)),
        "episode": lambda: rng.choice("12"),
        "action": lambda: rng.choice(["endorse", "flag", "decline"]),
        "candidates": lambda: ";".join(rng.sample(agents, rng.randint(1, len(agents)))),
    }
    extra = rng.sample(list(optional), rng.randint(0, 5))
    rows = [["from", "to", "from_group", "to_group", "from_role", "to_role", *extra]]
    for _ in range(rng.choice([1, 2, 5, 70])):
        pair = rng.choices(agents, k=2)
        roles = [str(ord(agent) % 2) for agent in pair]
        rows.append([*pair, *map(group.get, pair), *roles, *(optional[name]() for name in extra)])
    for _ in range(rng.randint(0, 3)):
        row = rng.choice(rows[1:])
        row[rng.randrange(len(row))] = rng.choice(CELLS)
    settings = rng.choice(
        [{}, {}, {"undirected": True}, {"control": "role"}, {"available": "episode"}]
    )
    return write(folder, "log.tsv", "".join("\t".join(row) + "\n" for row in rows)), settings
