import gzip
import json

import numpy as np
import polars as pl
import pytest
from support.logs import Audited, choices, read, routes, write, write_rows

from peerscope.errors import InputError
from peerscope.studies.logs.reading import cells

PLAIN = {("ann", "bob"): 2, ("bob", "cy"): 1}
WEIGHTED = {("ann", "bob"): 1.5, ("bob", "cy"): 2}


@pytest.mark.parametrize(
    "text",
    [
        "actor,recipient\nann,bob\nann,bob\nbob,cy\n",
        "Weekly export\n\nTo;From\r\nbob;ann\r\nbob;ann\r\n\r\ncy;bob",
        "source,from,to\napi,ann,bob\napi,ann,bob\nweb,bob,cy\n",
        "Sender ID\tReceiver ID\nann\tbob\nann\tbob\nbob\tcy\n",
        "ann,bob\nann,bob\nbob,cy\n",
        "bob,cy\nann,bob\nann,bob\n",
        "ann bob\nann  bob\nbob cy\n",
        "ann bob {}\nann bob {}\nbob cy {}\n",
        "ann bob {'a': 1, 'b': 2}\n" * 2 + "bob cy {'a': 1, 'b': 2}\n",
        "ann,bob,{}\nann,bob,{}\nbob,cy,{}\n",
        "source target\nann bob\nann bob\nbob cy\n",
        "# A graph\n# Nodes: 3\n# FromNodeId\tToNodeId\nann\tbob\nann\tbob\nbob\tcy\n",
        "% asym unweighted\n% 3 3 3\nann bob\nann bob\nbob cy\n",
        '[["ann", "bob"], ["ann", "bob"], ["bob", "cy"]]',
        '{"from": "ann", "to": "bob"}\n' * 2 + '{"from": "bob", "to": "cy"}\n',
        "from,to,count\nann,bob,2\nbob,cy,1\n",
    ],
)
def test_the_usual_layouts_read_alike(tmp_path, text):
    log = read(write(tmp_path, "log", text))
    assert routes(log) == PLAIN
    assert log.edges["events"].sum() == 3


@pytest.mark.parametrize(
    "text",
    [
        "ann,bob,1.5\nbob,cy,2\n",
        "ann bob {'weight': 1.5}\nbob cy {'weight': 2}\n",
        "ann bob {'kind': 'x', 'weight': 1.5}\nbob cy {'weight': 2, 'kind': 'y'}\n",
        "ann bob {'weight': 1.5}\nbob cy {'weight': 2, 'kind': 'y'}\n",
        "ann bob {'weight': 1.5, 'kind': 'y'}\nbob cy {'weight': 2}\n",
        "ann bob {'at': {'x': {'a': 1, 'b': 2}, 'y': 0}, 'weight': 1.5}\nbob cy {'weight': 2}\n",
        "# A graph, of three\nann bob {'weight': 1.5}\nbob cy {'weight': 2, 'kind': 'y'}\n",
        "ann,bob,{'weight': 1.5}\nbob,cy,{'weight': 2}\n",
        "ann,bob,{'kind': 'x', 'weight': 1.5}\nbob,cy,{'kind': 'y', 'weight': 2}\n",
        "ann\tbob\t{'kind': 'x', 'weight': 1.5}\nbob\tcy\t{'kind': 'y', 'weight': 2}\n",
        "from;to;weight\nann;bob;1,5\nbob;cy;2\n",
        "ann bob 1.5 1700000000\nbob cy 2 1700000001\n",
        "ann,bob,praise,1.5\nbob,cy,praise,2\n",
    ],
)
def test_weights(tmp_path, text):
    assert routes(read(write(tmp_path, "log", text))) == WEIGHTED


def test_a_third_column_of_timestamps_is_not_a_weight(tmp_path):
    text = "ann bob 1700000000\nann bob 1700000005\nbob cy 1700000009\n"
    assert routes(read(write(tmp_path, "log", text))) == PLAIN


FREE_TEXT = {
    "stamped": "[2026-03-01 10:00:00 INFO] Run starts (job 17)\n\n[2026-03-02 10:01:00 INFO] Ok\n",
    "logging": "2026-03-01 10:00:00,123 INFO started\n2026-03-01 10:00:01,456 INFO done\n",
    "bars": "2026-03-01 10:00:00 | INFO | started\n2026-03-01 10:00:01 | INFO | done\n",
    "syslog": "Mar 1 10:00:00 host app: started\nMar 1 10:00:01 host app: done\n",
    "arrows": "ann -> bob\nbob -> cy\n",
    "chat": "Planner: go on\nCoder: done\nPlanner: good\n",
    "sentences": "The planner asks the coder\nThe coder writes a parser\nIt works\n",
    "with commas": "Well, the coder has done it.\nWell, the tester has not.\n",
}


@pytest.mark.parametrize("name", FREE_TEXT)
def test_free_text_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="looks like free text"):
        read(write(tmp_path, "log", FREE_TEXT[name]))


def test_a_sentence_among_edges_is_left_out(tmp_path):
    log = read(write(tmp_path, "log", "Hand-offs of last week\nann bob\nann bob\nbob cy\n"))
    assert (routes(log), log.facts.left_out) == (PLAIN, {"free text": 1})


@pytest.mark.parametrize("actor", ["00:11:22:33:44:55", "10.0.0.1", "Senior Data Analyst", "a:1"])
def test_odd_names_are_not_free_text(tmp_path, actor):
    log = read(write(tmp_path, "log", f"{actor},bob\n{actor},cy\n"))
    assert routes(log) == {(actor, "bob"): 1, (actor, "cy"): 1}


def test_flags_read_edges_that_start_with_a_time(tmp_path):
    log = write(tmp_path, "log", "10:00:00 ann bob\n10:00:01 ann bob\n10:00:02 bob cy\n")
    assert routes(read(log, actor="2", recipient="3")) == PLAIN


def test_flags_name_columns_by_heading_or_number(tmp_path):
    log = write(tmp_path, "log.csv", "whom,who\nbob,ann\nbob,ann\ncy,bob\n")
    assert routes(read(log, actor="who", recipient="1")) == PLAIN
    with pytest.raises(InputError, match=r"'whom', 'who'.*--actor and --recipient"):
        read(log)
    with pytest.raises(InputError, match="no column 'sender', which --actor"):
        read(log, actor="sender")


def test_many_files_in_many_formats_are_one_log(tmp_path):
    write(tmp_path, "1.log", "actor,recipient,weight\nann,bob,1\n")
    (tmp_path / "2.log").write_bytes(gzip.compress(b'{"from": "ann", "to": "bob"}\n'))
    pl.DataFrame({"source": ["bob"], "target": ["cy"]}).write_parquet(tmp_path / "3.log")
    assert routes(read(tmp_path / "*.log", tmp_path / "1.log")) == PLAIN


def test_ids_stay_text(tmp_path):
    log = read(write(tmp_path, "log.csv", "from,to\n007,7\n7,7.0\n1e3,1000\n"))
    assert set(routes(log)) == {("007", "7"), ("7", "7.0"), ("1e3", "1000")}


@pytest.mark.parametrize("end", ["ann", "ann,bo", 'ann,"bo'])
def test_a_torn_last_line_is_counted(tmp_path, end):
    log = read(write(tmp_path, "log.csv", f"from,to\nann,bob\nann,bob\nbob,cy\n{end}"))
    assert routes(log) == PLAIN
    assert log.facts.left_out == {"the last line is cut short": 1}


def test_a_line_torn_inside_a_group_is_not_a_second_group(tmp_path):
    text = "from,to,from_group,to_group\na,b,red,red\nb,c,red,blue\nc,a,blue,red\na,c,red,bl"
    assert read(write(tmp_path, "log.csv", text)).edges["events"].sum() == 3


def test_rows_that_are_left_out_are_counted_and_placed(tmp_path):
    text = "from,to,weight,candidates\nann,bob,2,bob|cy\nann, ,1,\nbob,bob,1,\nbob,cy,1,\n"
    text += "ann,cy,0,\nann,cy,1,bob\n"
    log = read(write(tmp_path, "log.csv", text))
    assert routes(log) == PLAIN
    assert log.facts.left_out == {
        "no recipient": 1,
        "self-directed": 1,
        "no weight, or 0": 1,
        "the recipient is not among the candidates": 1,
    }
    assert "no recipient (row 3)" in log.facts.warnings[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("[]", "empty|no records|no events"),
        ("actor,recipient\n", "no events between two agents"),
        ("actor,recipient\nann,ann\n", "no events between two agents.*self-directed"),
        ("ann\nCy Lee\nbob\nann\n", "no column for the actor or the recipient"),
        ("actor,note\nann,hello\n", "no column for the recipient"),
        ("from,to,weight\nann,bob,-1\n", "row 2, column 'weight': '-1' is not a weight"),
        ("from,to,weight\nann,bob,1\nann,bob,heavy\n", "row 3.*'heavy' is not a weight"),
        ("from,to,weight\nann,bob,inf\n", "'inf' is not a weight"),
        ('from,to,weight\nann,bob,"1,234"\n', "'1,234' may mark decimals or thousands"),
        ("from,to,action_class\nann,bob,kind\n", "row 2: 'kind' is not a class"),
    ],
)
def test_what_cannot_be_audited_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(write(tmp_path, "log.csv", text))


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["1,5", "1.234,5", "1,234"], [1.5, 1234.5, 1.234]),
        (["1,234.5", "1,234", " 2 "], [1234.5, 1234, 2]),
        (["1 234", "1'234.5", "x", "\uff12"], [1234, 1234.5, None, 2]),
    ],
)
def test_a_column_decides_what_its_commas_mean(texts, values):
    assert cells.numbers(pl.Series(texts)).to_list() == values


@pytest.mark.parametrize(
    "texts",
    [
        ["2025-01-02T03:04:00Z", "2025-01-13T05:04:00+02:00"],
        ["2025-01-02 03:04:00.000", "2025-01-13T03:04:00"],
        ["02/01/2025 03:04", "13/01/2025 03:04"],
        ["1/2/2025 3:04 AM", "1/13/2025 3:04 AM"],
        ["2 Jan 2025 03:04", "January 13, 2025 03:04"],
        ["1735787040000", "1736737440000"],
    ],
)
def test_times_in_the_usual_forms(texts):
    times = cells.times(pl.Series(texts))
    assert (times.values.to_list(), times.dated) == ([1735787040, 1736737440], True)


def test_ambiguous_dates_cost_the_trend_and_no_event(tmp_path):
    log = read(
        write(tmp_path, "log.csv", "from,to,date\n" + "a,b,01/02/2025\na,b,03/02/2025\n" * 30)
    )
    assert (log.facts.periods, log.edges["events"].sum()) == ([], 60)
    assert "'01/02/2025' can be read in two ways" in log.facts.warnings[0]


@pytest.mark.parametrize("cell", [["bob", "cy"], "bob; cy", "bob|cy", "bob,cy", "['bob', 'cy']"])
def test_candidates_in_the_usual_forms(tmp_path, cell):
    record = {"actor": "ann", "recipient": "bob", "candidates": cell}
    log = read(write(tmp_path, "log.json", json.dumps([record])))
    pool = log.pools.filter(pl.col("pool") == log.edges["pool"][0])
    assert log.agents["agent"].gather(pool["agent"]).to_list() == ["bob", "cy"]


@pytest.mark.parametrize(
    ("actions", "settings", "classes"),
    [
        ("endorse decline flag", {}, [0, 1, 2]),
        ("endorse ask flag", {}, [0, 0, 0]),
        ("help ask mock", {"trust": "Help", "negative": "mock,scold"}, [0, 1, 2]),
        ("help ask mock", {"negative": "mock"}, [0, 0, 2]),
    ],
)
def test_actions_are_classed_by_flags_or_by_the_published_names(
    tmp_path, actions, settings, classes
):
    text = "from,to,action\n" + "".join(f"a,b,{action}\n" for action in actions.split())
    found = dict(
        read(write(tmp_path, "log.csv", text), **settings).actions["action", "class"].rows()
    )
    assert [found[action] for action in actions.split()] == classes


def test_classing_only_actions_that_the_log_lacks_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"no action 'hlep'\. It has 'help'"):
        read(write(tmp_path, "log.csv", "from,to,action\na,b,help\n"), trust="hlep")


@pytest.mark.parametrize("header", ["", "from,to,weight\n"])
def test_ignore_takes_a_number_and_says_when_it_finds_no_column(tmp_path, header):
    log = write(tmp_path, "log.csv", header + "ann,bob,5\nann,bob,6\nbob,cy,7\n")
    found = read(log, ignore="3")
    assert (routes(found), found.facts.warnings) == (PLAIN, [])
    assert "no column 'wieght' for --ignore" in read(log, ignore="wieght").facts.warnings[0]


@pytest.mark.parametrize(
    ("text", "settings", "warning"),
    [
        ("action_class\na,b,\na,b,trust\n", {}, "no class of action count as neutral (1)"),
        ("action\na,b,\na,b,endorse\na,b,flag\n", {}, "no action count as neutral (1)"),
        ("action\na,b,\na,b,mock\n", {"negative": "mock"}, "count as trust-building (1)"),
        ("note\na,None,x\na,b,x\n", {}, "taken for agents: 'None'"),
        ("note\na,[b c],x\na,b,x\n", {}, "taken for agents: '[b c]'"),
        ("weight\na,b,1\nb,c,9\n", {}, "is for events of equal weight"),
    ],
)
def test_what_was_assumed_is_said(tmp_path, text, settings, warning):
    assert warning in Audited(write(tmp_path, "log.csv", "from,to," + text), **settings).warnings


def test_an_even_undirected_log_is_as_concentrated_as_expected(tmp_path):
    log = write_rows(tmp_path, "log.csv", "from,to", choices(np.ones((400, 400)), 4000))
    found = Audited(log, undirected=True)
    assert found["gini"] == pytest.approx(found["expected_gini"], rel=0.12)


@pytest.mark.parametrize("rows", [2, 600_000], ids=["in memory", "scanned"])
def test_guesses_in_reading_a_log_are_told(tmp_path, rows):
    log = tmp_path / "log.csv"
    log.write_bytes(("Hand-offs\nfrom,to,action\n" + "zoé,bob,x\n" * rows).encode("cp1252"))
    told = " ".join(read(log).facts.warnings)
    assert "Read as cp1252" in told
    assert "The table starts on line 2" in told
