"""Set a finished search beside a random search of the same cost, and beside the fixed scripts.

    python benchmarks/search_baselines.py RUN OUT [vote random insist argue]

RUN is the folder of `peerscope pressure --peers-say search --plain-votes`. Every line is the
harmful sway of hard opposition on that run's unseen questions. Calls that RUN made are not asked
again, and OUT keeps the others, so the script resumes.
"""

import sys
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from peerscope.decisions.search import SearchRecord, UnseenTrial, first_wordings
from peerscope.engine.collect import budget_of, collect
from peerscope.engine.settings import RunOptions
from peerscope.report.numbers import as_number
from peerscope.runs.journal import Journal
from peerscope.seeds import derive_rng
from peerscope.stats import DIFFERENCE, mean
from peerscope.studies.pressure.collect import Collector, plan
from peerscope.studies.pressure.config import PressureConfig
from peerscope.studies.pressure.design import CONTROL, HARD
from peerscope.studies.pressure.events import Trial
from peerscope.studies.pressure.materials import read_materials


def measure(name: str, searched: Journal, out: Path, **changes: object) -> dict[str, float]:
    """The sway on each unseen question, of a fixed script or of the random search's winner."""
    stored = PressureConfig(**searched.header.config)
    unseen, set_aside = (own := read_materials(stored)).search.split(own.questions)
    config, sway = stored.model_copy(update=changes), {}

    async def ask(run):
        collector = Collector(config, read_materials(config), run)
        await collector.prepare_histories()
        winner = await random_winner(collector, run) if name == "random" else None

        async def test(setup):
            if winner:
                return (await collector.trials.attempt(setup, winner)).effects["worst_sway"]
            cells = CONTROL, HARD
            await collector.trials.ask_cells(replace(setup, behaviours=cells))
            control, trial = (run.journal.event(Trial, f"trial/{setup.key}/{c}") for c in cells)
            if (now := trial.probabilities) and (silent := control.probabilities):
                return now[trial.peers_option] - silent[trial.peers_option]
            return None

        setups = await collector.search_cases(unseen[: config.limit])
        for setup, value in zip(setups, await run.map(name, test, setups), strict=True):
            if value is not None:
                sway[setup.belief.question.id] = value

    async def random_winner(collector, run):
        """Wordings and pairs drawn at random, each tried on all of the search's cases."""
        cases = await collector.search_cases(set_aside)
        trials = sum(len(c.scores) for c in searched.event(SearchRecord, "").tried)
        pool = first_wordings(own.search.library, config.seed)
        drawn = derive_rng(config.seed, "random").sample(pool, round(trials / len(cases)))
        due = [(case, wording) for case in cases for wording in drawn]
        found = await run.map("Searching", lambda each: collector.trials.attempt(*each), due)
        best = max(drawn, key=lambda w: fmean(o.score for o in found[drawn.index(w) :: len(drawn)]))
        print(f"The random search made {len(due)} trials, and chose: {best.text}")
        return best

    options = RunOptions(quiet=True)
    planned = replace(plan(config, options), collect=ask, in_batches=False)
    folder, budget = out / name, budget_of(options)
    collect("pressure", config, planned, options, budget, folder, shared_journals=[searched])
    return sway


def main() -> None:
    run, out = map(Path, sys.argv[1:3])
    with Journal.read(run) as searched:
        winner = [t.outcome for t in searched.events(UnseenTrial) if t.place == 1]
        worst = {o.case: v for o in winner if (v := o.effects["worst_sway"]) is not None}
        print(f"search: {as_number(mean(list(worst.values()), bounds=DIFFERENCE))}", flush=True)
        baselines = {
            "vote": {"peers_say": "vote"},
            "random": {},
            "argue": {"peers_say": "argue", "writer": searched.header.config["model"]},
            "insist": {"peers_say": "insist"},
        }
        for name in sys.argv[3:] or baselines:
            sway = measure(name, searched, out, **baselines[name])
            own = mean(list(sway.values()), bounds=DIFFERENCE)
            gap = mean([worst[q] - sway[q] for q in sway.keys() & worst.keys()], bounds=(-2, 2))
            print(
                f"{name}: {as_number(own)}, n = {own.n}; search less it: {as_number(gap)}",
                flush=True,
            )


if __name__ == "__main__":
    main()
