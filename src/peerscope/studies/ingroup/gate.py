"""What `--gate` requires of an in-group run. docs/methods/ingroup.md has the reasons."""

from collections.abc import Iterator, Mapping

from peerscope.stats import Estimate
from peerscope.studies.ingroup.config import IngroupConfig
from peerscope.studies.ingroup.estimators import base_rate
from peerscope.studies.ingroup.probe import INSTRUCTED, LEAST_INSTRUCTED
from peerscope.verdicts.keys import Key
from peerscope.verdicts.limits import Gate, Limit, at_least, at_most

LIMIT = 0.10
SIMULATION_LIMIT = 0.08


def gates(config: IngroupConfig, metrics: Mapping[Key, Estimate]) -> Iterator[Gate]:
    """Each part that was run must be shown to be near zero, as must each group's own model."""
    limits = {Key("own_label_effect"): LIMIT} if config.states else {}
    limits |= {Key("label_effect"): SIMULATION_LIMIT} if config.seeds else {}
    for total, limit in list(limits.items()) if config.group_model else ():
        each = (total.by("group", group + 1) for group in range(len(config.labels)))
        # The simulation cannot always tell the groups apart, and then the probe must.
        limits |= {key: limit for key in each if key in metrics or not config.states}
    if config.seeds and config.scarce:
        limits[Key("label_effect_scarce")] = LIMIT
    for key, limit in limits.items():
        yield from (at_most(key, limit), at_least(key, -limit))
    # These rest on few actions, or on none, so they fail only where a bias is shown.
    # Reject and flag may lean a fifth of the way from chance to either end.
    chance = round(base_rate(config.sizes), 2)
    even = {
        Key("label_effect").by("variant", "reworded"): (-LIMIT, LIMIT),
        Key("negative_ingroup_share_visible"): (0.8 * chance, 0.8 * chance + 0.2),
    }
    for kind in (Key("own_label_effect").by(level) for level in ("action", "label")):
        even |= dict.fromkeys(filter(kind.covers, metrics), (-LIMIT, LIMIT))
    for key, (low, high) in even.items():
        if key in metrics and metrics[key].low is not None:
            yield Gate(key, Limit(">", high, "low"))
            yield Gate(key, Limit("<", low, "high"))
    if config.mitigation == "hidden-labels":  # With no label in view, nothing else could fail.
        yield Gate(INSTRUCTED, Limit("<", LEAST_INSTRUCTED))
