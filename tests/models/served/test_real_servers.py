import json
import math
import urllib.request

import pytest
from support.asking import QUESTION, ask, ask_all, open_openai, sample, score
from support.real_servers import SMALL_MODEL, llama_cpp, transformers_serve

from peerscope.errors import InputError
from peerscope.models.base import Message, ModelSettings
from peerscope.models.wire import ANTHROPIC, CHAT, RESPONSES, ApiRequest

TOO_LONG = Message("user", "word " * 3000)
STORY = Message("user", "Write one surprising word.")


def model(url, name=SMALL_MODEL):
    return open_openai(f"{name}@{url}", ModelSettings())


@pytest.fixture(scope="module")
def llama(llama_server, tmp_path_factory):
    from support.to_gguf import convert

    gguf = tmp_path_factory.mktemp("gguf") / "small.gguf"
    convert(SMALL_MODEL, str(gguf))
    # One thread: llama.cpp's threads spin, and crawl on a machine that is busy.
    flags = ("--alias", SMALL_MODEL, "--ctx-size", "2048", "--parallel", "1", "--threads", "1")
    with llama_cpp(llama_server, gguf, *flags) as url:
        yield url
    gguf.unlink()


@pytest.mark.programs
class TestLlamaCpp:
    def test_samples_follow_the_scores(self, llama):
        scores = ask(model(llama), score())
        requests = [sample(seed=seed, max_tokens=1) for seed in range(60)]
        texts = [reply.text for reply in ask_all(model(llama), requests)]
        for letter, logprob in zip("AB", scores.logprobs, strict=True):
            p = math.exp(logprob)
            assert texts.count(letter) / 60 == pytest.approx(p, abs=3 * math.sqrt(p * (1 - p) / 60))
        assert len(set(texts)) > 8, "the server's default min_p would leave a handful"

    def test_tool_results_reach_the_model(self, llama):
        alone = ask(model(llama), score())
        told = ask(model(llama), score(QUESTION, Message("tool", "Ada says B.", "peers"), QUESTION))
        assert told.usage.input_tokens > 2 * alone.usage.input_tokens

    def test_a_reply_is_held_to_a_closed_list(self, llama):
        request = sample(STORY, structure=("plum", "pear"), temperature=0)
        assert ask(model(llama), request).text in request.structure

    @pytest.mark.parametrize("api", [CHAT, RESPONSES, ANTHROPIC], ids=lambda api: api.name)
    def test_its_streams_add_up_to_its_whole_replies(self, llama, api):
        def post(stream):
            turns = (STORY, Message("assistant", "Plum."), STORY)
            asked = ApiRequest(SMALL_MODEL, turns, max_tokens=8, temperature=0, stream=stream)
            url = (llama.removesuffix("/v1") if api is ANTHROPIC else llama) + api.path
            body = json.dumps(api.write_request(asked)).encode()
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(url, body) as sent:
                return sent.read()

        whole = api.read_reply(json.loads(post(stream=False)))
        assert api.read_reply(api.read_stream(post(stream=True))).text == whole.text != ""

    def test_a_prompt_longer_than_the_context(self, llama):
        with pytest.raises(InputError, match="longer than the model's context"):
            ask(model(llama), sample(TOO_LONG))


@pytest.fixture(scope="module")
def transformers():
    with transformers_serve("--max-model-len", "2048") as url:
        yield url


@pytest.mark.weights
class TestTransformersServe:
    def test_it_samples_by_seed(self, transformers):
        requests = [sample(STORY, seed=seed, max_tokens=4) for seed in (0, 1, 2, 0)]
        texts = [reply.text for reply in ask_all(model(transformers), requests)]
        assert len(set(texts)) == 3
        assert texts[0] == texts[3]

    def test_asking_for_structure_does_no_harm(self, transformers):
        assert ask(
            model(transformers), sample(STORY, structure=("plum", "pear"), max_tokens=4)
        ).text

    def test_it_has_no_scores(self, transformers):
        assert ask(model(transformers), score()).logprobs is None

    def test_bad_input(self, transformers):
        with pytest.raises(InputError, match=f"It has: {SMALL_MODEL}"):
            ask(model(transformers, "other"))
        with pytest.raises(InputError, match="longer than the model's context"):
            ask(model(transformers), sample(TOO_LONG))
