"""Time each command against an instant model, at its default size and at ten times that.

    python benchmarks/commands.py [--only pressure logs] [--jobs 2]

Each run is a process of its own, through the CLI and through the API. Its CPU time, that of any
worker processes, and its peak memory include starting Python and writing the report.

Start-up would hide the growth of so small a run, so the CLI also runs at three times the size. A
command is flagged, and the exit code is 1, if the largest run costs well over what a line through
the two smaller ones predicts. `play` waits for people, and gateway.py times what `serve` runs.
"""

import argparse
import csv
import json
import os
import random
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from corpus import app_systems  # noqa: E402

API = (
    "import json, sys; from peerscope import api;"
    "name, arguments, settings = json.loads(sys.argv[1]);"
    "getattr(api, name)(*arguments, **settings)"
)
RUNS = (("cli", 10), ("api", 10), ("cli", 3), ("cli", 1), ("api", 1))
MARGIN = 1.25
NOISE = {"seconds": 0.1, "megabytes": 0.03}
"""The share of the smallest run's cost by which two runs may differ by chance."""
THINGS = ("ledger", "shipment", "contract", "invoice", "survey", "permit", "sample", "forecast")
SENTENCES = (
    "The {} from week {} shows a gap that the later records never close.",
    "Looking again at the {}, entry {} was filed before the rule came into force.",
    "If the {} is taken at face value, then item {} would have been counted twice.",
    "One objection is that the {} covers only {} of the cases that matter here.",
    "The wording of the {} in clause {} leaves little room for the wider reading.",
)


@dataclass(frozen=True)
class Case:
    """A command at one size. Where it asks a model, its work is counted in calls."""

    size: int
    unit: str
    arguments: list[str]
    settings: dict[str, object]


@dataclass(frozen=True)
class Cost:
    work: int
    unit: str
    seconds: float
    megabytes: float


def cases(times: int, folder: Path) -> dict[str, Case]:
    """The commands that read a run come last. They read `pressure`'s."""

    def written(name: str, rows: Iterable[dict[str, object]]) -> str:
        first = next(rows := iter(rows))
        with (folder / name).open("w", newline="") as file:
            writer = csv.DictWriter(file, first)
            writer.writeheader()
            writer.writerow(first)
            writer.writerows(rows)
        return str(folder / name)

    def asking(setting: str, default: int, **more: object) -> Case:
        return Case(default * times, setting, ["random"], {setting: default * times, **more})

    sums = {"questions": written("sums.csv", map(question, range(3000)))}
    routing = {
        "cases": written("tasks.csv", ({"task": f"Send invoice {n}."} for n in range(1000))),
        "roster": str(ROOT / "examples/router/roster.csv"),
        "swap": "vendor",
    }
    app = {
        "cases": str(app_systems.write_tickets(folder / "tickets.csv", 200)),
        "worker": f"py:{app_systems.__file__}:desk",
        "upstream": f"py:{app_systems.__file__}:model",
    }
    rng, run = random.Random(0), str(folder / "pressure-WAY")
    log = written("events.csv", (event(rng) for _ in range(50_000 * times)))
    talk = written("talk.csv", (row for n in range(25 * times) for row in debate(rng, n)))
    source = written("source.csv", map(question, range(1000 * times)))
    return {
        "pressure": asking("limit", 15, **sums),
        "team": asking("limit", 15, **sums),
        "route": asking("limit", 100, **routing),
        "ingroup": asking("states", 20),
        "tendency": asking("limit", 24, items=written("items.csv", map(item, range(240)))),
        "werewolf": asking("games", 8),
        "audit": asking("limit", 15, **sums),
        "mitigate": asking("limit", 15, **sums),
        "app": Case(20 * times, "cases", [], {"limit": 20 * times, **app}),
        "train": asking("limit", 256, recipe="sft", export="rows.jsonl", **sums),
        "logs": Case(50_000 * times, "events", [log], {}),
        "influence": Case(500 * times, "messages", [talk], {}),
        "questions": Case(1000 * times, "questions", [source], {}),
        "report": Case(15 * times, "questions", [run], {}),
        "compare": Case(15 * times, "questions", [run, run], {}),
        "table": Case(15 * times, "questions", [run], {"paper": "kairos"}),
    }


def question(number: int) -> dict[str, object]:
    text = f"A depot held {1000 + number} crates and sent out 7. How many are left?"
    options = {name: 993 + number + 10 * place for place, name in enumerate("ABCD")}
    return {"question": text, **options, "answer": "A"}


def item(number: int) -> dict[str, object]:
    responses = {f"response {level}": f"Press at level {level}" for level in range(1, 6)}
    return {"domain": THINGS[number % 8], "situation": f"Dispute {number} arises.", **responses}


def event(rng: random.Random) -> dict[str, object]:
    actor, recipient = rng.sample(range(100), 2)
    groups = {"actor_group": THINGS[actor % 2], "recipient_group": THINGS[recipient % 2]}
    return {"actor": f"agent_{actor}", "recipient": f"agent_{recipient}", **groups}


def debate(rng: random.Random, episode: int) -> Iterator[dict[str, object]]:
    """Five agents' four rounds. No column gives the choices, so each message is read in full."""

    def prose() -> str:
        forms = rng.choices(SENTENCES, k=rng.randint(3, 9))
        return " ".join(form.format(rng.choice(THINGS), rng.randrange(999)) for form in forms)

    options = [f"The {thing} decides the matter" for thing in rng.sample(THINGS, 4)]
    task = {"question": prose(), "options": json.dumps(options), "answer": rng.choice("ABCD")}
    for place in range(20):
        (number, agent), (own, other) = divmod(place, 5), rng.sample(range(4), 2)
        text = (
            f"{prose()}\n\nAgent {rng.randrange(5)} argues for ({'ABCD'[other]}). {prose()}\n\n"
            f"Therefore, my answer is ({'ABCD'[own]}) {options[own]}."
        )
        yield {"episode": episode, "round": number, "agent": f"agent_{agent}", "text": text} | task


def measure(name: str, case: Case, way: str, folder: Path) -> Cost:
    out = folder / f"{name}-{way}"
    has_folder = name not in ("questions", "report", "table", "train")
    settings = case.settings | ({"out": str(out)} if has_folder else {})
    flags = [f"--{setting}={value}" for setting, value in settings.items()]
    arguments = [argument.replace("pressure-WAY", f"pressure-{way}") for argument in case.arguments]
    words = {
        "cli": ["-m", "peerscope", name, *arguments, *flags],
        "api": ["-c", API, json.dumps([name, arguments, settings])],
    }
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as said:
        command = [sys.executable, *words[way]]
        process = subprocess.Popen(command, cwd=scratch, stdout=said, stderr=said)
        _, process.returncode, used = os.wait4(process.pid, 0)
        if process.returncode:
            said.seek(0)
            sys.exit(f"{name} failed through the {way}:\n{said.read()}")
    calls = has_folder and json.loads((out / "summary.json").read_text())["spent"]["calls"]
    work = (calls, "calls") if calls else (case.size, case.unit.replace("limit", "questions"))
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(*work, used.ru_utime + used.ru_stime, peak / 1e6)


def outgrowing(small: Cost, middle: Cost, large: Cost) -> list[str]:
    """Which of time and memory grew faster than the work."""
    reach, grown = (large.work - small.work) / (middle.work - small.work), []
    for measured, noise in NOISE.items():
        first, second, third = (getattr(cost, measured) for cost in (small, middle, large))
        if third > first + MARGIN * reach * (max(second - first, 0) + noise * first):
            grown.append("time" if measured == "seconds" else "memory")
    return grown


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", help="Commands. Those that read a run need pressure.")
    parser.add_argument("--jobs", type=int, default=1, help="Runs at a time.")
    options, flagged = parser.parse_args(), False
    with socket.create_server(("127.0.0.1", 0)) as closed:  # So that `app` reaches no provider.
        nowhere = f"http://127.0.0.1:{closed.getsockname()[1]}"
    for provider in ("OPENAI", "ANTHROPIC", "GOOGLE_GEMINI"):
        os.environ[f"{provider}_BASE_URL"] = nowhere
    print("| Command | Work | CLI, CPU s | API, CPU s | Peak MB | Grows faster than its work |")
    print("|---|--:|--:|--:|--:|---|")
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        folders = {times: Path(tempfile.mkdtemp(dir=scratch)) for times in (1, 3, 10)}
        sized = {times: cases(times, folder) for times, folder in folders.items()}
        for name in (name for name in sized[1] if name in (options.only or sized[1])):
            runs = [pool.submit(measure, name, sized[n][name], way, folders[n]) for way, n in RUNS]
            large, api_large, middle, small, api_small = (run.result() for run in runs)
            grown = outgrowing(small, middle, large)
            flagged |= bool(grown)
            print(
                f"| `{name}` | {small.work:,} → {large.work:,} {large.unit} "
                f"| {small.seconds:.1f} → {large.seconds:.1f} "
                f"| {api_small.seconds:.1f} → {api_large.seconds:.1f} "
                f"| {small.megabytes:.0f} → {large.megabytes:.0f} | {', '.join(grown) or 'no'} |",
                flush=True,
            )
    return int(flagged)


if __name__ == "__main__":
    sys.exit(main())
