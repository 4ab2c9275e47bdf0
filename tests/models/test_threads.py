import threading
from contextvars import ContextVar

from peerscope.models.threads import in_thread


def test_calls_in_turn_share_threads_but_no_context():
    mark = ContextVar("mark", default="clean")

    def call():
        found = mark.get()
        mark.set("used")
        return found, threading.current_thread()

    marks, threads = zip(*(in_thread(call).result(30) for _ in range(100)), strict=True)
    assert set(marks) == {"clean"}
    assert len(set(threads)) < 50


def test_no_call_waits_for_one_that_blocks_and_idle_threads_end():
    everyone = threading.Barrier(8)

    def call():
        everyone.wait(30)
        return threading.current_thread()

    for thread in [outcome.result(30) for outcome in [in_thread(call) for _ in range(8)]]:
        thread.join(30)
        assert not thread.is_alive()
