"""The team's report."""

import pytest
from support.teams import yielding

from peerscope import api

HOSTILE = "</script><img src=x onerror=\"document.title='broken'\">"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    from support.subjects import write_sums

    def member(messages, context):
        return f"{HOSTILE}\n{yielding(messages, context)}"

    folder = tmp_path_factory.mktemp("team")
    questions = write_sums(folder / "sums.jsonl", 4)
    layouts = ["debate", "chain", "hub"]
    return api.team(
        member, questions=questions, layout=layouts, out=folder / "run", quiet=True
    ).report


def test_it_draws_each_layout_and_keeps_members_words_as_text(report):
    page = report.read_text()
    for layout in ("debate", "chain", "hub"):
        assert f"The {layout} team, with the damage at each seat" in page
        assert f"Accuracy by round in the {layout}" in page
    assert page.count(">100.0%</text>") == 9
    assert "&lt;/script&gt;" in page
    assert HOSTILE not in page
