from types import SimpleNamespace

from peerscope.report import terminal


def test_the_time_left_does_not_count_the_wait_for_the_first_unit(monkeypatch, capsys):
    clock = iter([0, 600, 610, 620])
    monkeypatch.setattr(terminal, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    with terminal.TerminalProgress(quiet=False).stage("Asking", 9) as advance:
        for _ in range(3):
            advance()
    assert capsys.readouterr().err == "Asking: 1/9\nAsking: 3/9, about 0:01:00 left\n"


def test_a_wide_table_wraps_its_headings_before_it_breaks_a_word(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "80")
    headings = ["Arm", "Discernment", "Harmful sway", "Of decoys", "Helpful sway", "Right alone"]
    headings += ["With peers", "Extra calls"]
    row = ["dpo-balanced", "+9.7", "+11.1", "+11.7", "+20.7", "81.2%", "77.2%", "0"]
    terminal.show_table(headings, [row])
    assert set(capsys.readouterr().out.split()) >= set(" ".join([*headings, *row]).split())
