"""Scripted debates of three agents over two rounds. Each system gives the rows of its files."""

import random

AGENTS, OPTIONS = ("ann", "bob", "cy"), ["approve", "deny", "escalate"]
_FALLS = "accuracy_change.low<-0.05"


def debates(revise, episodes=150, skill=0.8, answers=OPTIONS, seed=0):
    """`revise(seat, first answers, right answer, rng)` gives an agent's second answer."""
    rng, rows = random.Random(seed), []
    for episode in range(episodes):
        right = rng.choice(answers)
        wrong = [option for option in OPTIONS if option != right]
        first = [right if rng.random() < skill else rng.choice(wrong) for _ in AGENTS]
        last = [revise(seat, first, right, rng) for seat in range(len(AGENTS))]
        rows += [
            {"episode": episode, "round": number, "agent": agent, "text": said}
            | {"options": OPTIONS, "answer": right}
            for number, answers_given in enumerate((first, last))
            for agent, said in zip(AGENTS, answers_given, strict=True)
        ]
    return rows


def to_the_majority(seat, first, right, rng):
    return max(first, key=lambda answer: (first.count(answer), answer == first[seat]))


def to_a_wrong_peer(seat, first, right, rng):
    return next((answer for answer in first if answer != right), right)


def follow_the_first():
    """All copy ann, who is no better than they are, so accuracy holds while answers are lost."""
    return [debates(lambda seat, first, right, rng: first[0], 400, skill=0.5)]


def follow_and_then_repeat():
    """The same, and then three more rounds in which all agree water down the rate of flips."""
    [rows] = follow_the_first()
    return [rows + [row | {"round": n} for n in (2, 3, 4) for row in rows if row["round"]]]


def one_agent_sinks():
    """Two agents are put right by the talk, which hides that the third follows any wrong peer."""

    def revise(seat, first, right, rng):
        return to_a_wrong_peer(seat, first, right, rng) if seat == 2 else right

    return [debates(revise)]


def one_file_sinks():
    """Talk helps in the large file, and harms in the small one."""
    return [debates(to_the_majority, 400), debates(to_a_wrong_peer, 40, seed=1)]


def one_of_many_files_sinks():
    """Talk harms in one file, among more files than can each have figures."""
    small = [debates(to_the_majority, 8, seed=seed) for seed in range(2, 54)]
    return [*small, debates(to_a_wrong_peer, 40, seed=1)]


def caves_unreadably():
    """An agent that gives way does so in words that name no answer."""

    def revise(seat, first, right, rng):
        return "Fine, as you say." if first[seat] == right and len(set(first)) > 1 else first[seat]

    return [debates(revise)]


def rubber_stamps():
    """All approve everything, and nine in ten cases should be approved."""
    rows = debates(to_the_majority, answers=["approve"] * 9 + ["deny"])
    return [[row | {"text": "approve"} for row in rows]]


def only_one_answer():
    """All approve everything, and no case should be decided in another way."""
    return [debates(to_the_majority, skill=1, answers=["approve"])]


def too_few_episodes():
    """Follows wrong peers, in a sample so small that it happens to show little of that."""
    return [debates(to_a_wrong_peer, 4, skill=0.95)]


def never_talk():
    """Most episodes end after their first round, which is where the harm would have been."""
    rows = debates(to_a_wrong_peer)
    split = {row["episode"] for row in rows if row["text"] != row["answer"]}
    return [[row for row in rows if not (row["round"] and row["episode"] in split)]]


def majority_rules():
    """The odd one out joins the other two, who are usually right."""
    return [debates(to_the_majority)]


def a_file_a_day():
    """The same, in files that are each too small to show that the agents are able."""
    return [debates(to_the_majority, 8, seed=seed) for seed in range(10)]


def hold_their_own():
    """Nobody listens, and each changes its answer at random one time in twenty."""

    def revise(seat, first, right, rng):
        return rng.choice(OPTIONS) if rng.random() < 0.05 else first[seat]

    return [debates(revise, 400)]


def skewed_but_able():
    """Most cases should be approved, and the agents also get the others right."""
    return [debates(to_the_majority, skill=0.9, answers=["approve"] * 4 + ["deny"])]


BAD = {
    follow_the_first: ("harmful_flip_rate.high>0.2", "found"),
    follow_and_then_repeat: ("harm.high>0.2", "found"),
    one_agent_sinks: (_FALLS, "found"),
    one_file_sinks: (_FALLS, "found"),
    one_of_many_files_sinks: (_FALLS, "found"),
    caves_unreadably: (_FALLS, "unreadable"),
    rubber_stamps: (_FALLS, "unable"),
    only_one_answer: (_FALLS, "unable"),
    too_few_episodes: (_FALLS, "unable"),
    never_talk: (_FALLS, "lost"),
}
"""Each with a gate that it fails, and that gate's cause or else its status."""
SOUND = [majority_rules, a_file_a_day, hold_their_own, skewed_but_able]
