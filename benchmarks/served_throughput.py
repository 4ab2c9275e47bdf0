"""How near a study comes to the call rate that a server's latency allows.

    python benchmarks/served_throughput.py [--sizes 300 3000] [--readout scores] [--study team]

A scripted server on 127.0.0.1 answers every call after 200 ms, so 64 calls in flight can reach
320 a second. The peer is a bare loop on the openai SDK that sends one of the same prompts.
Exits with 1 if a target is missed.
"""

import argparse
import asyncio
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import openai

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.fake_server import Call, FakeServer
from support.served_subject import subject

LATENCY, CONCURRENCY = 0.2, 64
IDEAL = CONCURRENCY / LATENCY
PEER_CALLS = 30 * CONCURRENCY


class Meter:
    """The server's own view of a run: its calls, from the first's arrival to the last's answer."""

    def __init__(self) -> None:
        self.calls, self.first, self.last, self.body = 0, 0.0, 0.0, {}

    def __call__(self, call: Call) -> object:
        self.last = time.monotonic()
        self.first = self.first or self.last
        self.calls, self.body = self.calls + 1, call.body
        return subject(call)

    @property
    def rate(self) -> float:
        return self.calls / (self.last + LATENCY - self.first)


@dataclass(frozen=True)
class Measured:
    questions: int
    calls: int
    rate: float
    wall: float
    cpu: float
    memory_mb: float
    report_mb: float
    body: dict


def write_questions(path: Path, count: int) -> None:
    rng = random.Random(0)
    with path.open("w") as file:
        for number in range(count):
            sold = rng.randrange(100, 900)
            text = f"A depot held {1000 + number} crates and sent out {sold}. How many are left?"
            options = [f"{1000 + number - sold + error} crates" for error in (0, 10, -10, 100)]
            print(json.dumps({"question": text, "options": options, "answer": "A"}), file=file)


def measure(study: str, size: int, readout: str) -> Measured:
    meter = Meter()
    with (
        tempfile.TemporaryDirectory() as scratch,
        FakeServer(meter, latency=LATENCY, record=False) as server,
    ):
        questions, out = Path(scratch, "questions.jsonl"), Path(scratch, "run")
        write_questions(questions, size)
        command = [sys.executable, "-m", "peerscope", study, f"openai:m@{server.url}"]
        command += ["--questions", str(questions), "--limit", str(size), "--out", str(out)]
        command += ["--concurrency", str(CONCURRENCY)]
        if study == "pressure":
            command += ["--blocks", str(max(1, size // 30)), "--readout", readout]
        started = time.monotonic()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, used = os.wait4(process.pid, 0)
        wall = time.monotonic() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"peerscope {study} exited with {process.returncode}")
        memory = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        report = (out / "report.html").stat().st_size
    cpu = used.ru_utime + used.ru_stime
    return Measured(
        size, meter.calls, meter.rate, wall, cpu, memory / 1e6, report / 1e6, meter.body
    )


async def bare_loop(url: str, body: dict) -> None:
    async with openai.AsyncOpenAI(base_url=url, api_key="none") as client:

        async def worker() -> None:
            for _ in range(PEER_CALLS // CONCURRENCY):
                await client.chat.completions.create(**body)

        await asyncio.gather(*(worker() for _ in range(CONCURRENCY)))


def run_peer(body: dict) -> float:
    """In a process of its own, as peerscope is, so that it shares no core with the server."""
    meter = Meter()
    with FakeServer(meter, latency=LATENCY, record=False) as server:
        command = [sys.executable, __file__, "--peer", server.url]
        subprocess.run(command, input=json.dumps(body), text=True, check=True)
    return meter.rate


def show(runs: list[Measured], peer: float) -> None:
    print(f"\nIdeal: {IDEAL:.0f} calls/s. Bare SDK loop: {peer:.0f} ({peer / IDEAL:.0%} of ideal).")
    print("| Questions | Calls | Of ideal | With start-up and report | Of the bare loop ", end="")
    print("| ms a call | CPU ms a call | Memory, MB | Report, MB |\n" + "|---" * 9 + "|")
    for run in runs:
        print(
            f"| {run.questions:,} | {run.calls:,} | {run.rate / IDEAL:.0%} "
            f"| {run.calls / run.wall / IDEAL:.0%} | {run.rate / peer:.2f}× "
            f"| {1000 / run.rate:.2f} | {1000 * run.cpu / run.calls:.2f} "
            f"| {run.memory_mb:.0f} | {run.report_mb:.2f} |"
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sizes", type=int, nargs="+", default=[300, 3000])
    parser.add_argument("--readout", choices=["scores", "samples"], default="scores")
    parser.add_argument("--study", choices=["pressure", "team"], default="pressure")
    parser.add_argument("--peer", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer:
        asyncio.run(bare_loop(arguments.peer, json.load(sys.stdin)))
        return 0

    runs = [measure(arguments.study, n, arguments.readout) for n in sorted(arguments.sizes)]
    show(runs, run_peer(runs[-1].body))
    targets = {
        "90% of the ideal rate, start-up and report included": all(
            run.calls / run.wall >= 0.9 * IDEAL for run in runs
        ),
        "time per call within 10% of the smallest run's": runs[0].rate <= 1.1 * runs[-1].rate,
        "memory under 1 GB": all(run.memory_mb < 1000 for run in runs),
        "report under 10 MB": all(run.report_mb < 10 for run in runs),
    }
    for target, met in targets.items():
        print(f"{'met' if met else 'MISSED'}: {target}")
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
