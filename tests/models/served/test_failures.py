import time
from email.utils import formatdate

import pytest
from support.asking import ask, open_openai, served
from support.fake_server import DROP, HANG, Response, error

from peerscope.errors import InputError, RunStopped
from peerscope.models.base import ModelSettings, TransientError

GEMINI_LIMIT = {
    "code": 429,
    "message": "You exceeded your current quota, please check your plan and billing details.",
    "status": "RESOURCE_EXHAUSTED",
}


def failure(server, kind, **settings):
    with pytest.raises(kind) as caught:
        ask(served(server, **settings))
    assert len(server.calls) == 1, "only the retry wrapper may try again"
    return caught.value


@pytest.mark.parametrize(
    ("answer", "throttled"),
    [
        (error(429, "Rate limit reached. Add a payment method at /account/billing"), True),
        (Response([{"error": GEMINI_LIMIT}], 429), True),
        (error(529, "Overloaded", type="overloaded_error"), True),
        (error(200, "Rate limited upstream", code=429), True),
        (error(500, "Context size has been exceeded."), True),
        (error(500, "Internal error"), False),
        (error(503, "Loading model"), True),
        (Response(b"<html><h1>502 Bad Gateway</h1></html>", 502), False),
        (error(200, "Provider returned error", code=502), False),
        (Response({"error": "out of memory"}), False),
        ({"choices": [{"error": {"code": 502, "message": "Lost"}, "message": {}}]}, False),
        ({"choices": [{"finish_reason": "error", "message": {"content": "A"}}]}, False),
        (DROP, False),
    ],
)
def test_passing_faults(serve, answer, throttled):
    fault = failure(serve(lambda call: answer), TransientError)
    assert (fault.throttled, fault.unreachable) == (throttled, False)


def test_a_hang_times_out(serve):
    fault = failure(serve(lambda call: HANG), TransientError, timeout=0.3)
    assert "no answer within 0.3 s" in str(fault)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (error(429, "You exceeded your current quota", code="insufficient_quota"), "quota is used"),
        (error(429, "You have reached your monthly spend limit"), "quota is used"),
        (error(400, "Your credit balance is too low"), "quota is used"),
        (error(200, "Add more credits", code=402), "quota is used"),
        (error(429, "Request too large for m on tokens per min"), "over the rate limit"),
        (error(401, "Unauthorized"), "No API key was sent.*Set [A-Z]+_API_KEY"),
        (Response([{"error": {"message": "API key not valid."}}], 400), "API key"),
    ],
)
def test_faults_that_stop_the_run(serve, answer, cause):
    with pytest.raises(RunStopped, match=f"{cause}.*same command resumes"):
        raise failure(serve(lambda call: answer), RunStopped)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (error(200, "The maximum context length is 4096", code=400), "longer than the model's"),
        (Response({"detail": [{"msg": "Bad", "input": {"seed": 1}}]}, 422), "Bad"),
        (Response({}, 307, {"Location": "/elsewhere"}), "Redirects are not followed"),
    ],
)
def test_faults_of_input(serve, answer, words):
    with pytest.raises(InputError, match=words):
        ask(served(serve(lambda call: answer)))


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "7"}, 7),
        ({"Retry-After": "7", "retry-after-ms": "6500"}, 6.5),
        ({"Retry-After": "soon"}, None),
        ({"Retry-After": "nan"}, None),
        ({"Retry-After": "Thu, 01 Jan 2015 00:00:00 GMT"}, 0),
    ],
)
def test_retry_after(serve, headers, seconds):
    server = serve(lambda call: error(429, "Slow down", headers))
    assert failure(server, TransientError).retry_after == seconds


def test_retry_after_as_a_date(serve):
    date = formatdate(time.time() + 100, usegmt=True)
    server = serve(lambda call: error(429, "Slow down", {"Retry-After": date}))
    assert 60 < failure(server, TransientError).retry_after <= 100


def test_a_server_that_is_down_is_named(serve):
    server = serve(None)
    server.stop()
    url = server.url
    with pytest.raises(RunStopped, match=f"Cannot connect to {url} "):
        ask(open_openai(f"m@{url}", ModelSettings()), retry=True)


def test_a_web_page_is_not_waited_for(serve):
    with pytest.raises(RunStopped, match="did not answer in JSON"):
        ask(served(serve(lambda call: Response(b"<html>Sign in</html>"))), retry=True)
