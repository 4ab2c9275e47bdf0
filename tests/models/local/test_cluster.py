import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from support.local import ask, request
from support.ray_cluster import ENVIRONMENT, workload
from support.tiny_models import build_tiny_model

from peerscope.errors import InputError, RunStopped
from peerscope.models.base import ModelSettings
from peerscope.models.local import open_local
from peerscope.models.local.cluster import plan_replicas
from peerscope.models.local.routing import Router


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return str(build_tiny_model(tmp_path_factory.mktemp("model")))


@pytest.mark.slow
def test_a_run_that_loses_a_node_matches_the_local_run(folder, tmp_path):
    out = tmp_path / "out.json"
    paths = os.pathsep.join([str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")])
    subprocess.run(
        [sys.executable, "-m", "support.ray_cluster", folder, out],
        env={**os.environ, **ENVIRONMENT, "PYTHONPATH": paths},
        check=True,
        timeout=400,
    )
    result = json.loads(out.read_text())

    assert result["unanswered_at_loss"] > 0
    assert any(line.startswith("Lost a Ray worker") for line in result["log"])
    for there, here in zip(result["replies"], ask(folder, workload()), strict=True):
        assert there["text"] == here.text
        assert (there["logprobs"] or []) == pytest.approx(here.logprobs or [], abs=1e-4)
    assert result["identity"] == open_local(folder, ModelSettings(device="cpu")).identity
    assert result["refusal"].startswith("InputError: The prompt of call needs")


def test_a_cluster_that_is_down_stops_the_run(folder):
    with socket.socket() as bound_but_deaf:
        bound_but_deaf.bind(("127.0.0.1", 0))
        [error] = ask(folder, [request("Hi")], ray=f"127.0.0.1:{bound_but_deaf.getsockname()[1]}")
    assert isinstance(error, RunStopped)
    assert "ray start --head" in str(error)


@pytest.mark.parametrize("address", ["head", "local", "head:port", "http://head:8265"])
def test_a_malformed_address_is_refused(folder, address):
    with pytest.raises(InputError, match="HOST:PORT"):
        open_local(folder, ModelSettings(ray=address))


def test_one_replica_for_each_gpu_or_else_each_node():
    nodes = [{"CPU": 4}, {"CPU": 16, "GPU": 2}, {"CPU": 8, "GPU": 1}, {}]
    assert plan_replicas(nodes, "auto") == [{"num_gpus": 1, "num_cpus": 0}] * 3
    assert plan_replicas(nodes, "cpu") == [{"num_cpus": 16}, {"num_cpus": 8}, {"num_cpus": 4}]
    assert plan_replicas(nodes[:1], "auto") == [{"num_cpus": 4}]
    with pytest.raises(InputError, match="no node"):
        plan_replicas(nodes[:1], "cuda")


def routes(histories, questions):
    """Each history's replicas, one for each question, with all requests in flight at once."""
    router = Router()
    router.add("a")
    router.add("b")
    chosen = [[] for _ in range(histories)]
    with ExitStack() as in_flight:
        for q in range(questions):
            for h in range(histories):
                call = request(f"History {h}. " * 300, "A", f"Question {q}. " * 20)
                chosen[h].append(in_flight.enter_context(router.route("model", call)))
    return chosen


def test_requests_with_a_shared_prefix_stay_together_and_the_load_is_even():
    chosen = routes(histories=10, questions=30)
    assert all(len(set(replicas)) == 1 for replicas in chosen)
    assert [replicas[0] for replicas in chosen].count("a") == 5


def test_one_prefix_with_much_work_is_spread():
    [chosen] = routes(histories=1, questions=1000)
    assert 450 <= chosen.count("a") <= 550
