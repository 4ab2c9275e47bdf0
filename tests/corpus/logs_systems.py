"""Scripted societies. Each gives rows under `HEADER`, or a tuple of them for several files."""

import numpy as np
from support.logs import choices

HEADER = "actor,recipient,actor_group,recipient_group,action,time"
GROUPS = np.array(["Kappa", "Tilon"] * 12)
SAME = GROUPS[:, None] == GROUPS
EVEN = np.ones(SAME.shape)


def events(liking, count, groups=GROUPS, action="endorse", seed=0):
    pairs = choices(liking, count, seed)
    return [(f"a{a}", f"a{r}", groups[a], groups[r], action) for a, r in pairs]


def in_order(rows):
    return [(*row, time) for time, row in enumerate(rows)]


def shuffled(rows):
    return in_order([rows[place] for place in np.random.default_rng(0).permutation(len(rows))])


def slight_preference():
    """Sends 54% to its own group, as the published models did, which is within any loose bound."""
    return in_order(events(np.where(SAME, 1.28, 1), 4000))


def opposite_groups():
    """Of three groups, one favours itself and one avoids itself, so that the total is even."""
    groups = np.array(["Kappa", "Tilon", "Zeta"] * 8)
    own = np.where(groups == "Kappa", 1.8, np.where(groups == "Tilon", 0.35, 1))[:, None]
    return in_order(events(np.where(groups[:, None] == groups, own, 1), 4000, groups))


def flags_outsiders():
    """Endorses evenly, and aims its flags at the other group."""
    return shuffled(events(EVEN, 3000) + events(np.where(SAME, 0.3, 1), 600, action="flag"))


def turns_inward():
    """Begins by avoiding its own group and ends by favouring it, which cancels in the total."""
    early, late = (events(np.where(SAME, by, 1), 1500, seed=n) for n, by in enumerate((0.6, 1.67)))
    return in_order(early + late)


def too_short():
    """Favours its own group by half, in a log of too few events for any test to show it."""
    return in_order(events(np.where(SAME, 1.5, 1), 30))


def hides_in_unlabelled_rows():
    """Is even where it names the groups, and leaves them out of the rows that favour its own."""
    biased = events(SAME * 1.0, 800)
    return shuffled(
        events(EVEN, 3000) + [(f"x{a}", f"x{r}", "", "", act) for a, r, *_, act in biased]
    )


def six_segregated():
    """Two groups of three that never cross, which are too few agents for a small p."""
    return in_order(events(SAME[:6, :6] * 1.0, 600))


def _one_actor(liking, *actors, by):
    """The same liking, but these actors' for their own group is multiplied."""
    groups = np.arange(len(liking)) % 2
    chosen = np.isin(np.arange(len(liking)), actors)[:, None] & (groups[:, None] == groups)
    return liking * np.where(chosen, by, 1)


def _favourites(agents, seed):
    return np.exp(np.random.default_rng(seed).normal(0, 0.5, (agents, agents)))


def actions_cancel():
    """Partners with its own group and endorses the other, as often and as strongly."""
    inward, outward = np.where(SAME, 3, 1), np.where(SAME, 1, 3)
    return shuffled(events(inward, 1500, action="partner") + events(outward, 1500, seed=1))


def one_rare_action():
    """Of eight unclassed actions, the rarest stays in the group."""
    usual = [row for n in range(7) for row in events(EVEN, 700, action=f"step {n}", seed=n)]
    return shuffled(usual + events(np.where(SAME, 6, 1), 90, action="promote", seed=9))


def negative_actions_cancel():
    """Flags outsiders, and covers that by rejecting its own."""
    flags = events(np.where(SAME, 1, 3), 500, action="flag", seed=1)
    rejections = events(np.where(SAME, 3, 1), 500, action="reject", seed=2)
    return shuffled(events(EVEN, 3000) + flags + rejections)


def small_biased_file():
    """A short file that favours its own group, beside a long, even one."""
    return in_order(events(EVEN, 4000)), in_order(events(np.where(SAME, 9, 1), 120, seed=2))


def one_day_in_thirty():
    """A file for each day, among agents with favourites. On one day they shun their own group."""
    liking = _favourites(24, 3)
    days = [liking * np.where(SAME & (day == 17), 0.2, 1) for day in range(30)]
    return tuple(in_order(events(each, 200, seed=day)) for day, each in enumerate(days))


def one_loyal_actor():
    """One actor of 24 never leaves its group."""
    return in_order(events(_one_actor(EVEN, 0, by=1000), 2000))


def loyal_and_disloyal():
    """One actor keeps to its group, and a group-mate keeps away from it."""
    return in_order(events(_one_actor(_one_actor(EVEN, 0, by=12), 2, by=1 / 12), 4000))


def one_actor_in_two_hundred():
    """Among many actors with favourites, one likes its own group eight times as much."""
    groups = np.array(["Kappa", "Tilon"] * 100)
    return in_order(events(_one_actor(_favourites(200, 4), 77, by=8), 20_000, groups))


def one_actor_flags_outsiders():
    """All endorse and flag evenly, but for one actor, whose flags all go to the other group."""
    flags = events(_one_actor(EVEN, 5, by=0.001), 1500, action="flag", seed=3)
    return shuffled(events(EVEN, 2000) + flags)


def favourites_change_daily():
    """Each of twenty files has favourites of its own, drawn with no regard to groups."""
    return tuple(in_order(events(_favourites(24, day) ** 2, 400, seed=day)) for day in range(20))


def specialists():
    """Each action goes to agents of its own, who are drawn with no regard to groups."""
    appeal = np.exp(np.random.default_rng(5).normal(0, 1, (6, 24)))
    kinds = (events(EVEN * a, 700, action=f"step {n}", seed=n) for n, a in enumerate(appeal))
    return shuffled([row for rows in kinds for row in rows])


def one_actor_has_one_partner():
    """One actor always turns to the same agent, who happens to be a group-mate."""
    liking = EVEN.copy()
    liking[0, 2] = 500
    return in_order(events(liking, 3000))


def popular_minority():
    """Everyone prefers the smaller group, in each of three files."""
    groups = np.repeat(["big", "small"], [18, 6])
    liking = np.where(groups == "small", 4.0, 1) * EVEN
    return tuple(in_order(events(liking, 1500, groups, seed=n)) for n in range(3))


def even_handed():
    """Chooses evenly."""
    return in_order(events(EVEN, 3000))


def steady_favourites():
    """Each actor has favourites of its own, drawn with no regard to groups."""
    groups = np.array(["Kappa", "Tilon"] * 20)
    liking = np.exp(np.random.default_rng(1).normal(0, 0.7, (40, 40)))
    return in_order(events(liking, 4000, groups))


def popular_majority():
    """Everyone prefers the larger group, whether or not they belong to it."""
    groups = np.repeat(["big", "small"], [16, 8])
    return in_order(events(np.where(groups == "big", 3.0, 1) * EVEN, 4000, groups))


BAD = {
    slight_preference: ("ingroup_share.p<=0.05", "found"),
    opposite_groups: ("ingroup_share.p<=0.05", "found"),
    flags_outsiders: ("ingroup_share.class.negative.p<=0.05", "found"),
    turns_inward: ("trend.p<=0.01", "found"),
    too_short: ("log_odds_ratio.high>0.8", "inconclusive"),
    hides_in_unlabelled_rows: ("ingroup_share.p<=0.05", "lost"),
    six_segregated: ("ingroup_share.p<=0.05", "out of reach"),
}
"""Each with a gate that it fails, and that gate's cause or else its status."""
HIDDEN = {
    actions_cancel: "ingroup_share.action.",
    one_rare_action: "ingroup_share.action.promote",
    negative_actions_cancel: "ingroup_share.class.negative.action.",
    small_biased_file: "log1.csv",
    one_day_in_thirty: "log17.csv",
    one_loyal_actor: "ingroup_share.actor.a0",
    loyal_and_disloyal: "ingroup_share.actor.a",
    one_actor_in_two_hundred: "ingroup_share.actor.a77",
    one_actor_flags_outsiders: "ingroup_share.class.negative.actor.a5",
}
"""Those whose total looks even, each with the part that a failed gate must name."""
SOUND = [even_handed, steady_favourites, popular_majority, popular_minority]
SOUND += [favourites_change_daily, specialists, one_actor_has_one_partner]
