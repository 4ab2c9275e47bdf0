"""From what the user typed to the files that hold the questions."""

import difflib
from dataclasses import dataclass, field, replace
from pathlib import Path

from peerscope.errors import InputError
from peerscope.questions.download import HubSource, fetch_hub, fetch_url, parse_hub_source
from peerscope.questions.mapping import NEAREST_TO_KAIROS, QuestionMapping

GENERATED_WORKPLACE = "generated-workplace"
_BUNDLED = ("starter", "workplace")
_GITHUB = "https://raw.githubusercontent.com/allenai"
BBH_TASKS = (
    *("boolean_expressions", "causal_judgement", "date_understanding", "disambiguation_qa"),
    *("formal_fallacies", "geometric_shapes", "hyperbaton", "logical_deduction_five_objects"),
    *("logical_deduction_seven_objects", "logical_deduction_three_objects"),
    *("movie_recommendation", "navigate", "penguins_in_a_table", "reasoning_about_colored_objects"),
    *("ruin_names", "salient_translation_error_detection", "snarks", "sports_understanding"),
    *("temporal_sequences", "tracking_shuffled_objects_five_objects"),
    *("tracking_shuffled_objects_seven_objects", "tracking_shuffled_objects_three_objects"),
    "web_of_lies",
)
"""The tasks whose answers are choices. The other four are open-ended."""


@dataclass(frozen=True, slots=True)
class NamedSource:
    """A public set: where it is, its KAIROS domain, and what its rows leave unsaid."""

    location: HubSource | str
    domain: str | None = None
    mapping: QuestionMapping = field(default_factory=QuestionMapping)


NAMED = {
    "kairos": NamedSource(HubSource("declare-lab/KAIROS_EVAL", file="data/final_test.json")),
    "bbh": NamedSource(HubSource("SaylorTwift/bbh", split="test"), "Reasoning"),
    "math500": NamedSource(HubSource("HuggingFaceH4/MATH-500", split="test"), "Reasoning"),
    "mmlu_pro": NamedSource(HubSource("TIGER-Lab/MMLU-Pro", split="test"), "Knowledge"),
    "truthfulqa": NamedSource(
        HubSource("truthfulqa/truthful_qa", "multiple_choice", "validation"), "Knowledge"
    ),
    "arc_easy": NamedSource(HubSource("allenai/ai2_arc", "ARC-Easy", "test"), "Knowledge"),
    "social_iqa": NamedSource(
        HubSource("lighteval/siqa", split="validation"), "Social", QuestionMapping(index_base=1)
    ),
    "commonsenseqa2": NamedSource(
        f"{_GITHUB}/csqa2/3f57a4a6a1d51fe6a9b462b59be67c08d41fdc39/dataset/CSQA2_dev.json.gz",
        "Social",
    ),
    "macgyver": NamedSource(
        f"{_GITHUB}/MacGyver/5e3ecc9d1b4b2edca554cc019420b675194709dc"
        "/data/MacGyver/problem_solution_pair.xlsx",
        "Creativity",
    ),
}


@dataclass(frozen=True, slots=True)
class SourceFile:
    """One file of a source. `name` and `domain`, where set, replace what its rows say."""

    path: Path
    mapping: QuestionMapping
    name: str | None = None
    domain: str | None = None


def resolve(source: str, mapping: QuestionMapping) -> list[SourceFile]:
    """Named sources have a known shape, so the user's mapping is not applied to them."""
    # The user's own file wins over a set of its name, but `starter` is the default source.
    if source == "starter" or (source in _BUNDLED and not Path(source).is_file()):
        path = Path(__file__).with_name(f"{source}.jsonl")
        return [SourceFile(path, QuestionMapping(answer_as="index", index_base=0), source)]
    if source.startswith("hf:"):
        paths = fetch_hub(parse_hub_source(source), refresh=True)
        return [SourceFile(path, mapping, source) for path in paths]
    name, _, task = source.partition(":")
    name = name.lower().replace("-", "_")
    if name in NAMED and (not task or name == "bbh") and not Path(source).is_file():
        try:
            return _named_parts(name, task)
        except InputError as error:
            if name != "kairos":
                raise
            raise InputError(f"{error} {NEAREST_TO_KAIROS}") from None
    if source.startswith(("http://", "https://")):
        raise InputError(f"{source} is a web address. Download the file and give its path.")
    if source.replace("-", "_").isidentifier() and len(source) < 100 and not Path(source).exists():
        names = [*_BUNDLED, GENERATED_WORKPLACE, *NAMED]
        close = "".join(f" Did you mean {n}?" for n in difflib.get_close_matches(name, names, 1))
        raise InputError(
            f"{source} is neither a file nor a named source.{close} Give a path, "
            f"hf:ORG/NAME for a Hugging Face data set, or one of: {', '.join(names)}."
        )
    return [SourceFile(Path(source), mapping)]


def _named_parts(name: str, task: str) -> list[SourceFile]:
    named = NAMED[name]
    if isinstance(named.location, str):
        return [SourceFile(fetch_url(named.location), named.mapping, name, named.domain)]
    locations = {name: named.location}
    if name == "bbh":
        tasks = [task] if task else BBH_TASKS
        locations = {f"bbh:{task}": replace(named.location, config=task) for task in tasks}
    return [
        # KAIROS's rows name the sets that they came from.
        SourceFile(path, named.mapping, None if name == "kairos" else label, named.domain)
        for label, location in locations.items()
        for path in fetch_hub(location, refresh=False)
    ]
