from support.asking import QUESTION, ask_all, open_openai, sample
from support.fake_server import DROP, completion, unused_url

from peerscope.models.base import Message, ModelSettings


def shared(*urls):
    return open_openai(f"m@{','.join(urls)}", ModelSettings())


def after(history, seed):
    return sample(
        Message("user", f"History {history}"), Message("assistant", "A"), QUESTION, seed=seed
    )


def histories(server):
    return {call.body["messages"][0]["content"] for call in server.calls}


def test_a_prefix_stays_on_one_server(serve):
    a, b = serve(), serve()
    ask_all(shared(a.url, b.url), [after(h, seed) for seed in range(3) for h in range(30)])
    assert histories(a)
    assert histories(b)
    assert not histories(a) & histories(b)


def test_one_busy_prefix_is_still_shared(serve):
    a, b = serve(latency=0.02), serve(latency=0.02)
    ask_all(shared(a.url, b.url), [after(0, seed) for seed in range(96)], concurrency=16)
    assert min(len(a.calls), len(b.calls)) >= 16


def test_a_server_that_is_down_is_passed_over_and_named(serve, caplog):
    up, down = serve(), unused_url()
    ask_all(shared(down, up.url), [after(h, 0) for h in range(30)])
    assert len(up.calls) == 30
    assert caplog.messages == [f"{down} kept failing, so the other servers took its share."]


def test_a_server_that_dies_in_mid_run_loses_no_call(serve):
    def echo(call):
        return completion(call, str(call.body["seed"]))

    steady = serve(echo)
    dying = serve(lambda call: echo(call) if len(dying.calls) < 3 else DROP)
    requests = [after(seed, seed) for seed in range(60)]
    replies = ask_all(shared(steady.url, dying.url), requests, concurrency=4, retry=True)
    assert [reply.text for reply in replies] == [str(seed) for seed in range(60)]
    assert 3 <= len(dying.calls) < 20


def test_the_order_of_urls_is_no_part_of_the_identity():
    a, b = "http://a/v1", "http://b/v1"
    assert shared(a, b).identity == shared(b, a).identity != shared(a).identity
    assert shared(a, b).capabilities.concurrency == 2 * shared(a).capabilities.concurrency
