"""Scripted societies. Each gives rows of actor, recipient, their two groups, action and time."""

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
SOUND = [even_handed, steady_favourites, popular_majority]
