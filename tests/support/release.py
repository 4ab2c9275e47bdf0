"""Read what a command left behind, by files and SQLite alone, and set it beside a release."""

import csv
import hashlib
import json
import queue
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from copy import deepcopy
from pathlib import Path

import pytest

from peerscope import api
from support.fake_server import anthropic_message, completion, count_tokens
from support.release_changes import changes_to, matches

FIXTURES = Path(__file__).parents[1] / "fixtures"
RELEASES = ("0.1", "0.2")
RUNS = Path("peerscope-runs")


def recorded(name, release="0.1"):
    return json.loads((FIXTURES / f"release-{release}" / f"{name}.json").read_text("utf-8"))


def every(name):
    """The cases that each release recorded under this name, as RELEASE/CASE."""
    return {f"{r}/{n}": case for r in RELEASES for n, case in recorded(name, r).items()}


def expected(name, case, state="resumed"):
    """What a case must give today: the release's record, with its `CHANGES` applied."""
    case = deepcopy(case) | {"added_calls": 0, "added_keys": [], "replaced": False}
    then = case["outputs"]
    for change in changes_to(name, state):
        if state == "resumed":
            case["added_calls"] += change.calls
            case["added_keys"] += change.keys
            then["spent"]["calls"] += change.calls
            case["replaced"] |= change.replaces
        for figure in [n for n in then["metrics"] if matches(n, change.figures)]:
            del then["metrics"][figure]
        for gate, (passed, cause) in change.gates.items():
            case["gates"][gate] = {"passed": passed, "cause": cause}
        for table, rows in change.rows.items():
            then["tables"][table]["rows"] += rows
        for key in change.summary:
            del then["summary"][key]
    return case


def assert_holds(now, then, tolerance=1e-6, where=""):
    """Everything in `then` is in `now`. A mapping may have gained keys."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert key in now, f"{where}/{key} is gone"
            assert_holds(now[key], value, tolerance, f"{where}/{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), f"{where} was {then} and is {now}"
        for place, value in enumerate(then):
            assert_holds(now[place], value, tolerance, f"{where}/{place}")
    else:
        expected = pytest.approx(then, abs=tolerance) if isinstance(then, float) else then
        assert now == expected, f"{where} was {then!r} and is {now!r}"


def assert_has_released_attributes(**objects):
    """Each keyword names the class that the object had in release 0.1."""
    for name, value in objects.items():
        then = recorded("classes")[name]
        assert [n for n in then["fields"] + then["members"] if not hasattr(value, n)] == [], name


def query(file, sql):
    with closing(sqlite3.connect(file)) as db:
        return db.execute(sql).fetchall()


def journals(folder):
    """Each run.db by its path within `folder`, without those that were set aside."""
    found = {file.relative_to(folder): file for file in sorted(folder.rglob("run.db"))}
    return {path.as_posix(): file for path, file in found.items() if "earlier" not in path.parts}


def calls(folder, but=()):
    """For each journal, how many calls it holds and a digest of their ids, but for those keys."""
    held = {}
    for name, file in journals(folder).items():
        rows = query(file, "SELECT id, key FROM calls ORDER BY id")
        ids = [id_ for id_, key in rows if not matches(key, but)]
        held[name] = {"count": len(ids), "ids": sha256(" ".join(ids).encode())}
    return held


def count(held):
    return sum(journal["count"] for journal in held.values())


def sha256(data):
    return hashlib.sha256(data).hexdigest()[:32]


def headers(folder):
    """What each journal says that it is a run of."""
    found = {}
    for name, file in journals(folder).items():
        header = json.loads(dict(query(file, "SELECT name, value FROM meta"))["header"])
        found[name] = {key: header[key] for key in ("study", "config", "members", "inputs")}
    return found


def outputs(folder):
    """The figures, the keys of summary.json, and each table's columns and length."""
    summary = json.loads((folder / "summary.json").read_text("utf-8"))
    tables = {}
    for file in sorted((folder / "tables").glob("*.csv")):
        with file.open(encoding="utf-8-sig", newline="") as lines:
            columns, *rows = csv.reader(lines)
        tables[file.stem] = {"columns": dict.fromkeys(columns), "rows": len(rows)}
    return {
        "keys": dict.fromkeys(summary),
        "summary": {key: summary[key] for key in ("study", "complete", "config", "participants")},
        "readouts": [dict.fromkeys(chosen) for chosen in summary["readouts"]],
        "spent": dict.fromkeys(summary["spent"]) | {"calls": summary["spent"]["calls"]},
        "metrics": {
            name: {part: value for part, value in figure.items() if part != "reason"}
            for name, figure in summary["metrics"].items()
        },
        "tables": tables,
    }


def verdicts(result):
    """For each gate, whether it passed, and the cause where it was not measurable."""
    return {
        verdict.gate: {"passed": verdict.passed, "cause": verdict.cause and str(verdict.cause)}
        for verdict in result.gates
    }


def parsed(app, arguments):
    """The settings that a command line gives, as text."""
    _, bound, _ = app.parse_args(arguments, exit_on_error=False)
    return {
        name: list(map(str, value)) if isinstance(value, tuple | list) else str(value)
        for name, value in bound.kwargs.items()
    }


def served_answer(call):
    if call.path.endswith("/messages"):
        return anthropic_message("A")
    tokens = count_tokens(call.prompt + str(call.body.get("tools", "")))
    top = {"A": 0.7, "B": 0.1, "C": 0.1, "D": 0.1}
    return completion(call, top=top, usage={"prompt_tokens": tokens})


def served_run(spec, server, settings):
    """A small run on a server of ours: its folder, its model's identity and its calls."""
    run = api.pressure(spec.replace("ROOT", server.root), **settings)
    [member] = headers(run.folder)["run.db"]["members"]
    stored = query(run.folder / "run.db", "SELECT request, id FROM calls ORDER BY request")
    return run.folder, member["identity"], dict(stored)


def call_id(identity, request):
    return sha256(f"subject\0{identity}\0{request}".encode())


@contextmanager
def serving(model, settings):
    """Runs `api.play` in a thread. Gives its links, and a function that waits for its result."""
    links = queue.Queue()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(api.play, model, on_links=links.put, port=0, **settings)
        running.add_done_callback(lambda _: links.put([]))
        yield links.get() or running.result(), running.result


def waiting_screen(person):
    """A person's screen at their next turn, without its clock."""
    screen = person.wait_for(lambda screen: screen.get("turn"))
    del screen["turn"]["seconds_left"]
    return screen
