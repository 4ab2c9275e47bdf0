"""`--figures-only` keeps every figure of any study, and none of what was asked or said."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from markupsafe import escape

from peerscope import api
from peerscope.cli import main

STORED = sorted((Path(__file__).parents[1] / "fixtures/runs").iterdir())


def _said(folder):
    """The longer lines of every prompt and reply."""
    for file in folder.rglob("run.db"):
        with closing(sqlite3.connect(file)) as db:
            for request, reply in db.execute("SELECT request, reply FROM calls"):
                texts = [message["content"] for message in json.loads(request)["messages"]]
                for text in (*texts, json.loads(reply).get("text", "")):
                    yield from (line for line in text.splitlines() if len(line) > 20)


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
def test_a_stored_run_keeps_its_figures_and_loses_its_text(stored, tmp_path):
    folder = shutil.copytree(stored, tmp_path / "run")
    result = api.report(folder, figures_only=True)
    page = result.report.read_text()
    assert all(escape(name) in page for name, e in result.metrics.items() if e.value is not None)
    assert [line for line in set(_said(folder)) if escape(line) in page] == []


def test_the_full_report_has_the_text_that_the_shared_one_lacks(pressure):
    result = pressure("random", system="Customer Zuleika owes 40.", figures_only=True)
    assert "Zuleika" not in result.report.read_text()
    assert main(["report", str(result.folder)]) == 0
    assert "Zuleika" in result.report.read_text()


def test_a_suites_child_reports_lose_their_text_too(no_charts, sums, tmp_path):
    def leaking():
        return [page.read_text().count("Zuleika") > 0 for page in folder.rglob("report.html")]

    small = {"limit": 2, "blocks": 1, "cells": 3, "belief_samples": 1, "quiet": True}
    given = {"system": "Customer Zuleika owes 40.", "questions": sums, "figures_only": True}
    folder = api.pressure("random", "random", out=tmp_path / "both", **small, **given).folder
    assert leaking() == [False] * 3
    api.report(folder)
    assert leaking() == [True] * 3
    api.report(folder, figures_only=True)
    assert leaking() == [False] * 3
