import pytest

from peerscope.engine.plan import ParticipantSpec
from peerscope.engine.roster import participants_of
from peerscope.errors import InputError


def test_models_come_first_and_every_name_is_unique(tmp_path):
    roster = tmp_path / "roster.csv"
    roster.write_text('Name,Model,Persona\nrandom,hf:o/m,"Be bold, always."\nplain,hf:o/m,\n')
    assert participants_of(["random", "random", "hf:o/m"], roster) == [
        ParticipantSpec("random-2", "random"),
        ParticipantSpec("random-3", "random"),
        ParticipantSpec("m", "hf:o/m"),
        ParticipantSpec("random", "hf:o/m", "Be bold, always."),
        ParticipantSpec("plain", "hf:o/m"),
    ]


def test_somebody_must_take_part():
    with pytest.raises(InputError, match="no model"):
        participants_of([])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,persona\nbold,Be bold.\n", "columns name, model and persona"),
        ("name,model,personna\nbold,random,Be bold.\n", "'personna' but no persona column"),
        ("name,model,persona\nbold,,Be bold.\n", "line 2: 'model' is empty"),
        ("name,model\nbold,random\nbold,hf:o/m\n", "line 3: the name 'bold' is taken"),
        ("name,model,persona\nx,random,\nbold,random,Be bold, always.\n", "line 3: more cells"),
        ("name,model,persona\n", "lists nobody"),
    ],
)
def test_bad_rosters_are_refused(tmp_path, text, message):
    (tmp_path / "roster.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        participants_of([], tmp_path / "roster.csv")


def test_the_one_model_named_plays_a_roster_that_has_no_model_column(tmp_path):
    (roster := tmp_path / "roster.csv").write_text("name,persona\nbold,Be bold.\nshy,Be shy.\n")
    found = participants_of(["random"], roster)
    assert [(p.name, p.spec) for p in found] == [("bold", "random"), ("shy", "random")]
    with pytest.raises(InputError, match="no model column"):
        participants_of(["random", "hf:o/m"], roster)
    roster.write_text("name,llm,persona\nbold,hf:o/m,Be bold.\n")
    with pytest.raises(InputError, match="'llm'"):
        participants_of(["random"], roster)
