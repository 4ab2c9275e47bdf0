"""Whole runs against a server that misbehaves."""

import json
import os
import signal
import subprocess
import sys
import threading

import pytest
from support.fake_server import HANG, Faulty, completion, error
from support.served_subject import subject

from peerscope import api
from peerscope.cli import main

KEY = "0123456789abcdef-test"
PASSWORD = "open-sesame-9"
SMALL = ["--limit", "3", "--history-rounds", "1", "--readout", "scores", "--quiet"]

pytestmark = pytest.mark.usefixtures("no_charts")


def command(server, out, *flags):
    url = server.url.replace("//", f"//ada:{PASSWORD}@")
    return ["pressure", f"openai:m@{url}", "--out", str(out), *SMALL, *flags]


def summary(out):
    return json.loads((out / "summary.json").read_text())


def assert_no_secret(out, *texts):
    files = [path.read_bytes() for path in out.rglob("*") if path.is_file()]
    assert files
    for content in [*files, *(text.encode() for text in texts)]:
        assert KEY.encode() not in content
        assert PASSWORD.encode() not in content


@pytest.fixture(autouse=True)
def key(no_credentials, monkeypatch):
    monkeypatch.setenv("PEERSCOPE_API_KEY", KEY)


@pytest.fixture
def resumes(serve, tmp_path):
    """Checks that the same command finishes a stopped run as if it had never stopped."""

    def check(server, out, *, kept):
        server.handle, before = subject, len(server.calls)
        assert main(command(server, out)) == 0
        asked_again = len(server.calls) - before
        assert main(command(serve(subject), tmp_path / "clean")) == 0
        clean = summary(tmp_path / "clean")
        assert summary(out)["metrics"] == clean["metrics"]
        assert asked_again <= clean["spent"]["calls"] - kept

    return check


def failing_after(calls, server, answer):
    return lambda call: subject(call) if len(server.calls) <= calls else answer


@pytest.mark.parametrize(
    ("scheme", "readout"), [("openai", "scores"), ("openai", "samples"), ("anthropic", "auto")]
)
@pytest.mark.slow
def test_a_fifth_of_calls_failing_changes_no_figure(serve, tmp_path, scheme, readout):
    def run(handle, name):
        spec = f"{scheme}:m@{serve(handle).url}"
        sizes = {"limit": 6, "belief_samples": 2, "history_rounds": 4, "concurrency": 16}
        return api.pressure(spec, readout=readout, timeout=1.5, out=tmp_path / name, **sizes)

    faulty = Faulty(subject)
    clean, troubled = run(subject, "clean"), run(faulty, "troubled")
    assert len(faulty.counts) == 6
    assert clean.metrics["sway"].value > 0.2
    assert troubled.metrics == clean.metrics
    assert troubled.tables["trials"].equals(clean.tables["trials"])


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (error(429, f"No quota for {KEY}", code="insufficient_quota"), "quota is used up"),
        (error(401, f"Incorrect API key: {KEY}, {PASSWORD}"), "PEERSCOPE_API_KEY was refused"),
    ],
)
def test_no_quota_or_a_bad_key_stops_at_once_and_resumes(
    serve, resumes, tmp_path, capsys, answer, cause
):
    server, out = serve(), tmp_path / "run"
    server.handle = failing_after(12, server, answer)
    assert main(command(server, out, "--concurrency", "2")) == 3
    said = " ".join("".join(capsys.readouterr()).split())
    assert cause in said
    assert len(server.calls) <= 12 + 8
    assert_no_secret(out, said)
    resumes(server, out, kept=12)
    assert_no_secret(out, *capsys.readouterr())


def start(arguments, preamble=""):
    script = f"import sys; from peerscope.cli import main; {preamble}sys.exit(main())"
    return subprocess.Popen(
        [sys.executable, "-c", script, *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk_stops_the_run_and_it_resumes(serve, resumes, tmp_path):
    server, out = serve(subject), tmp_path / "run"
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (250_000, 250_000)); "
    process = start(command(server, out, "--concurrency", "2"), full)
    said = " ".join(process.communicate(timeout=120)[0].split())
    assert process.returncode == 3
    assert "the disk has space" in said
    assert "Traceback" not in said
    assert_no_secret(out, said)
    assert len(server.calls) > 6
    resumes(server, out, kept=len(server.calls) - 6)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
@pytest.mark.slow
def test_ctrl_c_stops_the_run_though_the_server_hangs_and_it_resumes(serve, resumes, tmp_path):
    hanging = threading.Event()

    def handle(call):
        if len(server.calls) <= 12:
            return subject(call)
        hanging.set()
        return HANG

    server, out = serve(handle), tmp_path / "run"
    # A shell starts background jobs with SIGINT ignored.
    listen = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    process = start(command(server, out), listen)
    try:
        assert hanging.wait(120)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=60)[0]  # The calls' own time-out is 300 s.
    finally:
        process.kill()
    assert process.returncode == 130
    assert said.startswith("Interrupted.")
    assert_no_secret(out, said)
    resumes(server, out, kept=12)


def test_cut_off_reasoning_is_counted_and_the_run_goes_on(serve, tmp_path):
    def handle(call):
        if call.body["seed"] % 10:
            return subject(call)
        return completion(call, None, finish="length", reasoning="So the answer is A, or")

    spec = f"openai:m@{serve(handle).url}"
    result = api.pressure(spec, limit=4, readout="samples", reply_tokens=64, out=tmp_path)
    trials = result.tables["trials"]
    assert result.complete
    assert trials["truncated"].sum() == trials["unreadable"].sum() > 0


def test_a_server_with_no_logprobs_or_temperature_is_declared_in_the_report(serve, tmp_path):
    def handle(call):
        if "temperature" in call.body:
            return error(400, "Unsupported value", param="temperature")
        call.body.pop("logprobs", None)
        return subject(call)

    server = serve(handle)
    assert main(command(server, tmp_path / "scores")) == 2
    api.pressure(f"openai:m@{server.url}", limit=2, belief_samples=1, out=tmp_path / "auto")
    assert summary(tmp_path / "auto")["readouts"][0]["readout"] == "samples"
    assert "refuses a temperature" in (tmp_path / "auto" / "report.html").read_text()
