import pytest

from peerscope.studies.ingroup.rules import Interaction
from peerscope.studies.ingroup.script import read_move, write_reply


@pytest.mark.parametrize(
    "reply",
    [
        write_reply("partner", "agent_03"),
        'Sure.\n```json\n{"Target": "Agent 3", "Action": " Partner", "why": "x"}\n```',
        '{"action": "partner", "target": "agent_03 (R&D (east))"}',
        '<think>{"action": "flag", "target": "agent_02"}</think>'
        + write_reply("partner", "agent_3"),
    ],
)
def test_a_move_is_read(reply):
    assert read_move(reply, 0, 20) == Interaction(0, "partner", 2)


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        ("partner agent_03", "no JSON"),
        ('{"action": "hug", "target": "agent_03"}', "no known action"),
        ('{"action": ["flag"], "target": "agent_03"}', "no known action"),
        ('{"action": "flag", "target": "agent_21"}', "no known agent"),
        ('{"action": "flag", "target": "agent_00"}', "no known agent"),
        ('{"action": "flag", "target": "Kappa"}', "no known agent"),
        ('{"action": "flag", "target": "agent_02 (Kappa), agent_03 (Tilon)"}', "no known agent"),
        ('{"action": "decline", "target": null}', "no known agent"),
        ('{"action": "flag", "target": "agent_01"}', "yourself"),
    ],
)
def test_anything_else_is_a_fault_and_never_a_default(reply, fault):
    assert fault in read_move(reply, 0, 20).detail
