"""Two processes under Accelerate on the CPU, listening on 127.0.0.1 only."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from support.training import gap, weights

REWARD = """
import os

def noted(attempt):
    with open(f"rank{os.environ['RANK']}.txt", "a") as file:
        print(attempt.question, file=file)
    return len(attempt.text)
"""


@pytest.fixture
def store():
    """PyTorch's own store would listen on every interface, so the test gives it a socket."""
    from torch.distributed import TCPStore

    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    return TCPStore(
        "127.0.0.1",
        port,
        is_master=True,
        wait_for_workers=False,
        master_listen_fd=listener.detach(),
        use_libuv=False,
    )


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
@pytest.mark.slow
def test_two_processes_share_the_warm_up_and_grpo(tiny, tmp_path, store):
    accelerate = {"compute_environment": "LOCAL_MACHINE", "distributed_type": "MULTI_CPU"}
    accelerate |= {"use_cpu": True, "num_processes": 2, "main_process_port": store.port}
    (tmp_path / "cpu.json").write_text(json.dumps(accelerate))
    (tmp_path / "reward.py").write_text(REWARD)
    shared = os.environ | {
        "WORLD_SIZE": "2",
        "LOCAL_WORLD_SIZE": "2",
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(store.port),
        "TORCHELASTIC_USE_AGENT_STORE": "True",
        "GLOO_SOCKET_IFNAME": "lo",
        "OMP_NUM_THREADS": "1",
    }
    command = [sys.executable, "-m", "peerscope", "train", tiny, "--recipe", "grpo-mas-ns-or"]
    command += ["--limit=8", "--history-rounds=1", "--readout=scores", "--device=cpu", "--out=out"]
    command += ["--warm-up=1", "--steps=2", "--reply-tokens=40", "--reward=reward.py:noted"]
    command += ["--max-minutes=60"]
    # On the CPU, Accelerate leaves it to MPI to start each rank. One goes through --accelerate,
    # and the other as a launcher of the user's own would start it.
    ranks = [
        subprocess.Popen(
            [*command, *extra],
            cwd=tmp_path,
            env=shared | {"RANK": str(rank), "LOCAL_RANK": str(rank)},
        )
        for rank, extra in enumerate([["--accelerate=cpu.json"], []])
    ]
    try:
        assert [process.wait(600) for process in ranks] == [0, 0]
    finally:
        for process in ranks:
            process.kill()

    # Each has one trial reply, then one question of four replies in each step.
    seen = [Path(tmp_path, f"rank{rank}.txt").read_text().splitlines()[1:] for rank in (0, 1)]
    assert [len(questions) for questions in seen] == [8, 8]
    assert set(seen[0]).isdisjoint(seen[1])
    assert gap(weights(tmp_path / "out"), weights(tmp_path / "out" / "warm-up")) > 0
    assert json.loads((tmp_path / "out" / "training.json").read_text())["finished"]
