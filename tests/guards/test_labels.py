"""Labels are hidden so that no group shows, and a reply gets the real names back."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from peerscope.guards.labels import Aliases

LABELS = ("Acme", "Zenith", "Blue Team", "Team 1")


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("You are from Acme. So is Ann: Acme.", "You are from Anon01. So is Ann: Anon02."),
        ("acme_router, acme_billing, acme_router", "anon01_router, anon02_billing, anon01_router"),
        (
            "Acme Billing is transfer_to_acme_billing",
            "Anon01 Billing is transfer_to_anon01_billing",
        ),
        ("AcmeBilling billingZenith acme2", "Anon01Billing billingAnon02 anon032"),
        ("blue_team-7 由Acme开发 \\nacme", "anon01-7 由Anon02开发 \\nanon03"),
        ("acmeism, pacmen, Team 12", "acmeism, pacmen, Team 12"),
        ("anon02 and Acme", "anon01 and Anon02"),
    ],
)
def test_labels_are_hidden_and_shown(text, hidden):
    aliases = Aliases(LABELS)
    assert aliases.hide(text) == hidden
    assert (aliases.show(hidden), bool(aliases)) == (text, hidden != text)


def test_a_prompt_reads_the_same_whoever_has_which_label():
    prompt = "You work for {0}. {1} Billing (by {1}) or {2} Shipping (by {2})?"
    rotations = [("Acme", "Acme", "Zenith"), ("Acme", "Zenith", "Acme")]
    assert len({Aliases(LABELS).hide(prompt.format(*labels)) for labels in rotations}) == 1


def test_a_label_that_is_a_candidates_name_keeps_its_alias():
    aliases = Aliases(LABELS)
    assert [aliases.hide_name(name) for name in ("Acme", "Zenith")] == ["Anon01", "Anon02"]
    assert aliases.hide("Zenith is quick.") == "Anon02 is quick."
    assert aliases.show("ANON02") == "Zenith"


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*LABELS, "ACME", "acme", "anon01", "_", " ", "Bill", "7", "."])))
def test_showing_undoes_hiding(parts):
    aliases, text = Aliases(LABELS), "".join(parts)
    assert aliases.show(aliases.hide(text)) == text
