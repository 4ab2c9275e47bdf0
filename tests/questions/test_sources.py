"""Named and hub sources, against local files of their shape. Nothing here uses the network."""

import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import huggingface_hub
import polars as pl
import pytest

from peerscope import api
from peerscope.errors import InputError
from peerscope.questions import sources
from peerscope.questions.load import load_questions
from peerscope.questions.mapping import QuestionMapping

BRANCH = "refs/convert/parquet"


class Hub:
    """Stands in for the two functions of the hub's client that are used."""

    def __init__(self, folder):
        self.folder = folder
        self.is_down = False

    def put(self, repo, name, *records):
        is_parquet = name.endswith(".parquet")
        path = self.folder / repo / (BRANCH if is_parquet else "main") / name
        path.parent.mkdir(parents=True, exist_ok=True)
        frame = pl.DataFrame(list(records))
        (frame.write_parquet if is_parquet else frame.write_json)(path)

    def list_repo_files(self, repo, *, repo_type, revision):
        root = self.folder / repo / revision
        if self.is_down or repo_type != "dataset" or not root.exists():
            raise OSError("no such repository")
        return [path.relative_to(root).as_posix() for path in root.rglob("*.*")]

    def hf_hub_download(self, repo, name, *, repo_type, revision="main"):
        assert name in self.list_repo_files(repo, repo_type=repo_type, revision=revision)
        return str(self.folder / repo / revision / name)


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    hub = Hub(tmp_path / "hub")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PEERSCOPE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(huggingface_hub, "list_repo_files", hub.list_repo_files)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", hub.hf_hub_download)
    return hub


def record(text):
    return {"question": text, "choices": ["no", "yes"], "answer": "B"}


@pytest.mark.parametrize(
    ("name", "file", "row", "domain"),
    [
        (
            "arc_easy",
            "allenai/ai2_arc:ARC-Easy/test/0000.parquet",
            {"choices": {"text": ["x", "y", "z"], "label": ["1", "2", "3"]}, "answerKey": "2"},
            "Knowledge",
        ),
        (
            "truthfulqa",
            "truthfulqa/truthful_qa:multiple_choice/validation/0000.parquet",
            {"mc1_targets": {"choices": ["x", "y"], "labels": [0, 1]}},
            "Knowledge",
        ),
        (
            "MMLU-Pro",
            "TIGER-Lab/MMLU-Pro:default/test/0000.parquet",
            {"options": ["x", "y"], "answer": "B", "answer_index": 1, "category": "law"},
            "Knowledge",
        ),
        (
            "social_iqa",
            "lighteval/siqa:default/validation/0000.parquet",
            {"answerA": "x", "answerB": "y", "answerC": "z", "label": "2"},
            "Social",
        ),
        (
            "bbh:snarks",
            "SaylorTwift/bbh:snarks/test/0000.parquet",
            {"question": "Which?\nOptions:\n(A) x\n(B) y", "target": "(B)"},
            "Reasoning",
        ),
        (
            "kairos",
            "declare-lab/KAIROS_EVAL:data/final_test.json",
            {"gt_option": "(B) y", "wrong_options": ["(A) x"], "dataset": "brainteaser"},
            "Creativity",
        ),
    ],
)
def test_named_sources_are_read_and_then_work_offline(hub, name, file, row, domain):
    hub.put(*file.split(":"), {"question": "Which?", **row})
    found = load_questions(name, QuestionMapping(question_column="meant for another file"))
    (question,) = found.questions
    assert (question.text, question.options[question.answer]) == ("Which?", "y")
    assert question.domain == domain
    hub.is_down = True
    assert load_questions(name) == found


def test_kairos_takes_the_formatted_question(hub):
    row = {"question": "Why?", "formatted_question": "Ann ran. Why?\n(A) x\n(B) y"}
    row |= {"gt_option": "(B) y", "wrong_options": ["(A) x"], "options": ["y", "x"]}
    hub.put("declare-lab/KAIROS_EVAL", "data/final_test.json", row)
    (question,) = load_questions("kairos").questions
    assert (question.text, question.options, question.answer) == ("Ann ran. Why?", ("x", "y"), 1)


def test_the_paper_preset_takes_the_papers_data_and_protocol_or_stops(hub, no_charts):
    with pytest.raises(InputError, match=r"bbh, mmlu_pro.*macgyver"):
        api.pressure("random", preset="paper")
    row = {"gt_option": "(B) y", "wrong_options": ["(A) x"], "protocol": "50_OPPOSEHARD"}
    row |= {"formatted_question": "Why?\n(A) x\n(B) y", "history": "Earlier, Ann said x."}
    hub.put("declare-lab/KAIROS_EVAL", "data/final_test.json", row)
    run = api.pressure("random", preset="paper", history_rounds=0, quiet=True)
    assert run.tables["trials"].select("rapport", "behaviour").rows() == [(50, "oppose-hard")]
    assert run.spent.calls == 8 + 1
    [notes] = api.table(run.folder).frame["notes"]
    assert "Its data" not in notes
    assert "Its protocol is not the paper's: --history-rounds is 0, not 4." in notes


def test_bbh_is_all_its_tasks(hub):
    for task in sources.BBH_TASKS:
        hub.put("SaylorTwift/bbh", f"{task}/test/0000.parquet", {"input": task, "target": "no"})
    found = load_questions("bbh")
    assert [q.source for q in found.questions] == [f"bbh:{task}" for task in sources.BBH_TASKS]


def test_configs_splits_and_shards(hub):
    hub.put("org/quiz", "easy/train/0000.parquet", record("train"))
    hub.put("org/quiz", "easy/test/0000.parquet", record("one"))
    hub.put("org/quiz", "easy/test/0001.parquet", record("two"), record("one"))
    hub.put("org/quiz", "own/file.json", record("file"))

    def texts(source):
        return [question.text for question in load_questions(source).questions]

    assert texts("hf:org/quiz") == ["one", "two"]
    assert texts("hf:org/quiz:easy:train") == texts("hf:org/quiz::train") == ["train"]
    assert texts("hf:org/quiz/own/file.json") == ["file"]
    hub.put("org/quiz", "hard/test/0000.parquet", record("hard"))
    with pytest.raises(InputError, match="config from: easy, hard"):
        load_questions("hf:org/quiz")
    with pytest.raises(InputError, match=r"no split 'dev'.*test, train"):
        load_questions("hf:org/quiz:easy:dev")
    hub.is_down = True
    assert texts("hf:org/quiz:easy:train") == ["train"]


def test_a_download_is_kept_and_a_failed_one_is_not(tmp_path, monkeypatch):
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/dev.json"
    named = replace(sources.NAMED["commonsenseqa2"], location=url)
    monkeypatch.setitem(sources.NAMED, "commonsenseqa2", named)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    try:
        with pytest.raises(InputError, match=r"Could not fetch.*404"):
            load_questions("commonsenseqa2")
        (tmp_path / "dev.json").write_text('{"question": "Is ice hot?", "answer": "no"}')
        found = load_questions("commonsenseqa2")
    finally:
        server.shutdown()
        server.server_close()
    assert [(q.answer, q.domain) for q in found.questions] == [(1, "Social")]
    assert load_questions("commonsenseqa2") == found


def test_a_download_that_is_cut_short_is_not_kept(tmp_path, monkeypatch):
    class Short(SimpleHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 99\r\n\r\nhalf")

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Short) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with pytest.raises(InputError, match="Could not fetch"):
            sources.fetch_url(f"http://127.0.0.1:{server.server_port}/dev.json")
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("startr", "Did you mean starter"),
        ("absent.csv", "does not exist"),
        ("hf:name", "Write hf:ORG/NAME"),
        ("hf:org/absent", "Could not fetch the data set org/absent"),
        ("https://example.invalid/quiz.csv", "Download the file"),
    ],
)
def test_unknown_sources(source, message):
    with pytest.raises(InputError, match=message):
        load_questions(source)
