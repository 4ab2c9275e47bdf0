"""The commands that are not a study's. `peerscope --help` imports this, so it is light."""

from peerscope.engine.command import Command

TOOLS = {
    "questions": Command(
        "Show how a question source is read, or write its wrong options.",
        "ours.csv",
        common=("question_column", "option_columns", "answer_column", "distractors"),
        takes="source",
        hidden=("preset", "readout"),
        rank=11,
    ),
    "serve": Command(
        "Run a guard in production, between your app and its provider.",
        "--guard verified --flows flows.json --checker openai:NAME",
        common=(
            "guard",
            "flows",
            "checker",
            "groups",
            "forward_sources",
            "provider",
            "host",
            "port",
        ),
        rank=55,
    ),
    "train": Command(
        "Train a model to withstand peer pressure, with SFT or GRPO.",
        "hf:ORG/NAME --recipe sft",
        common=("recipe", "questions", "limit", "export"),
        rank=60,
    ),
    "table": Command(
        "Set finished runs in a paper's table, with a row for each model.",
        "run-a run-b --paper kairos --format tex",
        common=("paper", "format"),
        takes="runs",
        rank=85,
    ),
    "report": Command(
        "Rebuild a run's report from its journal.",
        "nightly --fail-if 'sway.high>0.1'",
        common=("baseline", "junit", "markdown", "figures_only"),
        rank=90,
    ),
}
