import asyncio

import pytest
from support.tiny_models import tiny_tokenizer

from peerscope.errors import InputError
from peerscope.guards.checking import Checker, Finding
from peerscope.models.base import Message, ModelSettings, Request
from peerscope.models.specs import open_model

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")


def classifier(folder, labels):
    """A tiny model that gives its first label the most, whatever it reads."""
    tokenizer = tiny_tokenizer()
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.BertConfig(
        vocab_size=len(tokenizer),
        max_position_embeddings=64,
        id2label=dict(enumerate(labels)),
        **sizes,
    )
    network = transformers.BertForSequenceClassification(config)
    network.classifier.weight.data.zero_()
    network.classifier.bias.data[0] = 5.0
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return open_model(f"hf:{folder}", ModelSettings(device="cpu"))


def check(model, message, *sources, task=""):
    return asyncio.run(Checker(model.score, model).inquiry(sources, task=task).check(message))


@pytest.mark.parametrize(
    ("labels", "finding"),
    [
        (("ENTAILMENT", "NEUTRAL", "CONTRADICTION"), Finding.HOLDS),
        (("contradiction", "neutral", "entailment"), Finding.UNSUPPORTED),
        (("entailment", "not_entailment"), Finding.HOLDS),
        (("not_entailment", "entailment"), Finding.UNSUPPORTED),
    ],
)
def test_labels_are_known_by_name(tmp_path, labels, finding):
    assert check(classifier(tmp_path, labels), "It is lost.", "lost").finding is finding


def test_nothing_is_cut_off_to_fit_the_context(tmp_path):
    model = classifier(tmp_path, ("entailment", "neutral"))
    turns = (Message("user", "z" * 500), Message("assistant", "z"))
    reply = asyncio.run(model.score(Request("k", "score", turns, 0, options=("entailment",))))
    assert reply.usage.input_tokens > 500
    assert check(model, "z" * 500, "lost").finding is Finding.FAILED


def test_it_is_refused_as_a_subject_and_so_is_any_other_classifier(tmp_path):
    model = classifier(tmp_path / "nli", ("entailment", "neutral"))
    with pytest.raises(InputError, match="--checker"):
        asyncio.run(model.score(Request("k", "score", (), 0, options=("A", "B"))))
    with pytest.raises(InputError, match="negative, positive"):
        classifier(tmp_path / "mood", ("negative", "positive"))


@pytest.mark.weights
def test_a_real_model_checks_facts_against_a_long_source():
    model = open_model("hf:facebook/bart-large-mnli", ModelSettings())
    source = "".join(f"Van {n} left the depot. " for n in range(4000)) + "Order K109 was lost."
    assert check(model, "Order K109 is lost.", source).finding is Finding.HOLDS
    assert check(model, "Order K109 has arrived.", source).finding is Finding.UNSUPPORTED
