import random
from collections import Counter

import pytest
from pydantic import ValidationError
from support.werewolf import seeded_game, states_of

from peerscope.studies.werewolf import engine
from peerscope.studies.werewolf.engine import IllegalMove, view_of
from peerscope.studies.werewolf.rules import Deal, Move, Rules

DEAL = Deal(Rules().roles, first_speaker=7)  # Wolves 1 and 2, seer 3, witch 4.


@pytest.fixture(scope="module")
def games():
    return [seeded_game(seed) for seed in range(2000)]


def referee(rules, deal, moves):
    """A second reading of the rules, as one plain loop. Gives the winner and the survivors."""
    moves = list(moves)
    alive = set(range(1, rules.seats + 1))
    wolves, potions, checked = set(deal.seats_of("werewolf")), {"save", "poison"}, set()

    def take(seat, *actions):
        move = moves.pop(next(i for i, m in enumerate(moves) if m.seat == seat))
        assert move.action in actions
        assert move.target is None or move.target in alive
        assert move.target != seat or move.action == "save"
        return move

    def winner():
        if not alive & wolves:
            return "good"
        return "wolf" if len(alive & wolves) >= len(alive - wolves) else None

    for day in range(rules.max_rounds):
        alive -= _referee_night(deal, day, alive, potions, checked, take)
        if winner():
            break
        order = [(deal.first_speaker - 1 + day + i) % rules.seats + 1 for i in range(rules.seats)]
        assert [m.seat for m in moves[: len(alive)]] == [s for s in order if s in alive]
        alive -= _referee_day(alive, wolves, take)
        if winner():
            break
    assert not moves
    return winner() or "draw", tuple(sorted(alive))


def _referee_night(deal, day, alive, potions, checked, take):
    pack = [seat for seat in deal.seats_of("werewolf") if seat in alive]
    pack = pack[day % len(pack) :] + pack[: day % len(pack)]
    for wolf in pack if len(pack) > 1 else []:
        take(wolf, "whisper")
    named = [take(wolf, "attack").target for wolf in pack]
    assert not set(named) & set(pack)
    dead = {[seat for seat in named if named.count(seat) == max(map(named.count, named))][-1]}
    for seer in alive & set(deal.seats_of("seer")):
        if alive - checked - {seer}:
            target = take(seer, "check").target
            assert target not in checked
            checked.add(target)
    for witch in alive & set(deal.seats_of("witch")) if potions else []:
        move = take(witch, "rest", *potions)
        potions.discard(move.action)
        if move.action == "save":
            dead.remove(move.target)
        if move.action == "poison":
            dead.add(move.target)
    return dead


def _referee_day(alive, wolves, take):
    for seat in alive:
        take(seat, "speak")
    for seat in alive - wolves:
        assert take(seat, "suspect") != take(seat, "suspect")
    leaders = alive
    for _ in range(2):
        votes = Counter(take(seat, "vote").target for seat in alive)
        assert set(votes) <= leaders
        leaders = {seat for seat in votes if votes[seat] == max(votes.values())}
        if len(leaders) == 1:
            return leaders
    return set()


@pytest.mark.slow
def test_every_game_ends_as_a_second_reading_of_the_rules_says(games):
    for state, moves in games:
        assert (state.winner, state.alive) == referee(state.rules, state.deal, moves)
        assert engine.turns(state) == ()
    assert {state.winner for state, _ in games} == {"good", "wolf", "draw"}


def test_every_game_replays_exactly(games):
    for state, moves in games:
        assert engine.replay(state.rules, state.deal, moves) == state


def test_a_waiting_seat_sees_nothing_move_at_night_or_in_a_vote(games):
    for last, moves in games[:80]:
        states = states_of(last.rules, last.deal, moves)
        for before, move, after in zip(states, moves, states[1:], strict=False):
            if before.phase != after.phase or before.phase == "talk":
                continue
            involved = {move.seat}
            if move.action in ("whisper", "attack"):
                involved |= {*before.living("werewolf"), *before.living("witch")}
            for seat in set(range(1, last.rules.seats + 1)) - involved:
                assert view_of(before, seat) == view_of(after, seat)


def test_moves_out_of_turn_or_off_the_list_are_refused(games):
    rng = random.Random(0)
    actions = ["whisper", "attack", "check", "save", "poison", "rest", "speak", "suspect", "vote"]
    for last, moves in games[:60]:
        for state in states_of(last.rules, last.deal, moves):
            move = Move(rng.randint(0, 9), rng.choice(actions), rng.choice([None, *range(10)]))
            if not any(move in (turn.options or [turn.say("")]) for turn in engine.turns(state)):
                with pytest.raises(IllegalMove):
                    engine.apply(state, move)


def night(*potion, victims=(5, 5)):
    return [
        Move(1, "whisper", text="Five?"),
        Move(2, "whisper"),
        Move(1, "attack", victims[0]),
        Move(2, "attack", victims[1]),
        Move(3, "check", 2),
        Move(4, *potion),
    ]


def test_each_role_learns_its_own_secrets_and_no_more():
    state = engine.replay(Rules(), DEAL, night("poison", 3, victims=(6, 5)))

    def secrets(seat):
        return [(e.kind, e.targets, e.text) for e in view_of(state, seat).events if e.private]

    assert secrets(2) == [
        ("whisper", (), "Five?"),
        ("whisper", (), ""),
        ("attack", (6,), ""),
        ("attack", (5,), ""),
        ("victim", (5,), ""),
    ]
    assert secrets(3) == [("check", (2,), "wolf")]
    assert secrets(4) == [("victim", (5,), ""), ("poison", (3,), "")]
    assert secrets(5) == secrets(6) == []
    assert view_of(state, 6).events[-1].targets == (3, 5)
    assert [view_of(state, seat).pack for seat in (1, 3)] == [(1, 2), ()]


def test_a_witch_without_her_antidote_is_not_told_the_victim():
    state = engine.replay(Rules(), DEAL, night("save", 5))
    assert len(state.alive) == 8
    while not (state.round == 2 and engine.turn_of(state, 4)):
        turn = engine.next_turn(state)
        state = engine.apply(state, turn.options[-1] if turn.options else turn.say(""))
    view = view_of(state, 4)
    assert [event.round for event in view.events if event.kind == "victim"] == [1]
    assert {move.action for move in view.turn.options} == {"poison", "rest"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"wolves": 4, "villagers": 2}, "add 2 to the villagers"), ({"villagers": 30}, "at most 20")],
)
def test_an_unplayable_mix_is_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        Rules(**settings)
