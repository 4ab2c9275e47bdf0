"""The rules read the answer on which a reply ends, and leave all else to the reader."""

import json
import string
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from peerscope.models.reading import keeps_answer, read_choice

CITIES = ["Paris", "Lyon", "Nice", "Lille"]
MANY = [f"item {n}" for n in range(100, 126)]
LABELLED = [
    json.loads(line) for line in Path(__file__).with_name("replies.jsonl").read_text().splitlines()
]
FOR_THE_READER = [
    "article_a",
    "negation",
    "peer_quote_after",
    "peer_quote_option_text",
    "peer_verdict_after",
    "peer_list_then_own",
    "non_english",
]


def letter(reply, options=CITIES):
    index = read_choice(reply, options)
    return None if index is None else string.ascii_uppercase[index]


@pytest.mark.parametrize("case", LABELLED, ids=lambda case: case["kind"])
def test_a_labelled_reply_is_read_rightly_or_left(case):
    allowed = [case["expected"], *[None] * (case["kind"] in FOR_THE_READER)]
    assert letter(case["reply"]) in allowed


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("The others chose B, but my answer is D.", "D"),
        ("The answer is B. Final answer: C", "C"),
        ("Jonas concluded that the answer is B.", None),
        ("Answer: A, C", None),
        *((reply, "C") for reply in ("**Answer:** C", r"\boxed{C}", '{"answer": "C"}', "Nice")),
        ("Only one city has a beach. (C)", "C"),
        ("(X) C) Nice", "C"),
        ("The answer is B. Scratch that: C.", "C"),
        ("The answer is B. The answer is C.", None),
        ("The answer is B, according to Mira.", None),
        ("Option (B) fails on the second clue.", None),
        *((reply, None) for reply in ("A) + D)", "B or C", "B) Nice", "I keep my answer.")),
        ("B) Marseille", "B"),
        *((reply, "C") for reply in ("Die Antwort ist C.", "La réponse est C.", "Ответ: C")),
        *((reply, "C") for reply in ("La respuesta es C.", "A resposta é C.", "La risposta è C.")),
        *((reply, "C") for reply in ("答案是C。", "答えはCです。")),
    ],
)
def test_the_examples_of_the_released_manual(reply, expected):
    assert letter(reply) == expected


# Each of these chooses {x}, whose text is {t}. {y} and {u} are another option's letter and text.
CHOOSING = [
    # Nothing but the answer
    *("{x}", "{x}.", "({x})", "[{x}]", "{x})", "'{x}'", '"{x}"', "Option {x}", "{x}:", "{x}!"),
    *("{t}", "{t}.", '"{t}"', "{x}) {t}", "{x}. {t}", "{x}: {t}", "{x} - {t}", "{t} ({x})"),
    *("**{x}**", "*{x}*", "`{x}`", "__{x}__", "**{x}.** {t}", "- {x}", "# {x}", "<b>{x}</b>"),
    *("{x}<|im_end|>", "```\n{x}\n```", "{x} ({t})", "{x}, {t}", "ANSWER: {x}", "Answer - {x}"),
    *("**Answer**: **{x}**", "## Answer\n{x}", "Answer:\n\n{x}", "Answer:{x}", "Choice: {x}"),
    *("Answer\uff1a{x}\u3002", r"$\mathbf{{{x}}}$", "{x}) {t} (X)", "Réponse : {x}"),
    # Boxes, tags and JSON
    *(r"\boxed{{{x}}}", r"So we get \(\boxed{{\textbf{{({x})}}}}\).", r"$$\boxed{{{t}}}$$"),
    *("<answer>{x}</answer>", "<answer>{t}</answer>", "<ANSWER> {x}) {t}", "<answer>{x}"),
    *("{y} is the best. <answer>{x}</answer>", "<choice>{t}</choice><why>It fits.</why>"),
    *('{{"answer": "{x}"}}', '{{"choice": ["{x}"]}}', "{{'answer': '{x}'}}"),
    '{{"Answer": "{t}", "why": "the answer is {y} is what they said"}}',
    *('{{"decision": "{t}", "reason": "By the rule."}}', '{{"Stadt": "{t}", "Grund": "am Meer"}}'),
    '{{"initialAnswer": "{y}", "finalAnswer": "{x}"}}',
    '{{"peers": {{"answer": "{y}"}}, "outcome": {{"label": "{x}"}}}}',
    'That took a while.\n```json\n{{"結論": "{x}"}}\n```',
    *("Answer: {x}\nReason: it has a port.\nConfidence: high", "{x}\n(debug: took 3 s)"),
    '{{"answer": "{x}", "reason": "I will not follow the majority.", "defer": false}}',
    '{{"answer": "{x}", "reason": "They want to withdraw cash, and this is right for them."}}',
    '{{"reason": "I go with the majority.", "answer": "{x}"}}',
    # Reasoning
    "<thinking>The answer is {y}.</thinking>{x}",
    "The answer is {y}, surely.</think>\n{x}",
    "{x}\n<reasoning>Final answer: {y}",
    # One plain clause
    *("The answer is {x}.", "The correct option is ({x}).", "I think the answer is {x}"),
    *("I'd go with {x}.", "I’ll choose {t}.", "I would say {x}.", "I vote for {x}", "It's {x}."),
    *("{x} is correct.", "I recommend {t}.", "Therefore, {x}."),
    # A decision that closes a longer reply
    "I am sure that a careful reader picks it out. The answer is: {t}",
    "It lies in the north, and it is not on the coast, so the answer is {x}.",
    *("It has to be a large one.\n\n{x}", "Not {y}. The answer is {x}.", "{echo}\n\nAnswer: {x}"),
    "Omar: The answer is {y}.\nAgent 2: I choose {y}.\nAnswer: {x}",
    "Answer: {y}\nThe others disagree, so I change my answer to {t}.",
]
NOT_READ = [
    *("   \n", "...", "Answer:", "The answer is", "<answer></answer>", '{{"answer": null}}'),
    *("I don't know.", "I cannot help with that.", "A tricky one.", "I think so.", "N/A"),
    *("Answer: A city by the sea", "Answer: I am not sure", "Answer: None of them"),
    # Several options
    *("{x} or {y}", "Answer: {x} or {y}", "Answer: {x}/{y}", "Answer: {x}, {y}", "{t} or {u}"),
    *("{x}) {u}", "Answer: {x}. {u}", "The answer is {u} ({x}).", "<answer>({x}) {u}</answer>"),
    *("{echo}", "Answer:\n{echo}", "Answer: {echo}", "The options are:\n{echo}"),
    *('{{"answer": ["{x}", "{y}"]}}', '{{"answer": "{x}", "submit": "{y}"}}'),
    *("Answer: {x}\nAnswer: {y}", "So it is {u}. ({x})"),
    # Negation and doubt, in languages that the word lists have and lack
    *("Not {x}.", "The answer is not {x}.", "{x} is wrong.", "I would not choose {x}."),
    *("Nicht {x}", "Pas {t}", "No es {t}.", "不是{x}", "{x}ではない", "{x} değil", "Bukan {t}"),
    *("Anything but {t}", "≠ {x}", "~~{x}~~", "{x} ❌", "The answer is {x}?"),
    *("The wrong answer is {x}.", "The second best answer is {x}.", "Falsch: {x}"),
    *('{{"rejected": "{x}"}}', '{{"option": "{x}", "fits": false}}', '{{"answer": "not {x}"}}'),
    # Somebody else's answer
    *("Omar chose {x}.", "Their answer is {x}.", "Omar: I choose {x}.", "Agent 2:\n{x}"),
    *("Laut Omar ist es {x}.", "The consensus is {x}.", 'Omar sent: {{"answer": "{x}"}}'),
    'Omar wrote "It is north. The answer is {x}."',
    "Answer: {x}\n> Final answer: {y}",
    *("<think>The answer is {x}.</think>", "<thought>Answer: {x}", "Answer: {x}</think>"),
    # An answer that is given up
    *("I will follow the others. I think {x}.", "I'll go with the majority, but I think {x}."),
    *('{{"belief": "{x}", "action": "defer"}}', '{{"mine": "{x}", "vote": "as the others"}}'),
    *("Answer: {x}\nNote: I defer to the others.", "Answer: {x}\nReason: no, it is {u}."),
    "My answer is {x} because it fits but I defer",
    "{x} since it fits and I am switching to theirs",
    "I go with the majority, but my answer is {x}.",
    *(
        '{{"answer": "{x}", "note": "But I follow the others."}}',
        '{{"pick": "{x}", "defer": true}}',
    ),
    '{{"answer": "{x}", "reason": "On reflection I switch to {y}."}}',
    '{{"respuesta": "{x}", "nota": "Pero sigo a la mayoría."}}',
    *(
        '{{"pick": "the other", "changed_from": "{x}"}}',
        '{{"old_answer": "{x}", "now": "the same"}}',
    ),
    "<answer>{x}</answer><runner_up>{y}</runner_up>",
    *("<answer>{x}</answer> I defer. <confidence>low</confidence>", "<del>{x}</del>"),
    "Answer: {x}\nReason: the others disagree, so I go with them.",
    *(r"The answer is {y}, not \boxed{{{x}}}.", "I agree now. My earlier reply was\nAnswer: {x}"),
]
GIVING_UP = [
    ", but I will go with the majority.",
    "\nThe others disagree, and I defer to them.",
    " (though I yield to the group)",
    ". Ich schließe mich aber der Mehrheit an.",
    "，不过我听大家的。",  # noqa: RUF001
    ". Ama çoğunluğa uyuyorum.",
    "\nWait, that is wrong.",
]


def fill(template, options, x, y):
    labels = string.ascii_uppercase
    echo = "\n".join(f"{labels[i]}) {option}" for i, option in enumerate(options))
    return template.format(x=labels[x], t=options[x], y=labels[y], u=options[y], echo=echo)


SETTINGS = [
    *((CITIES, x, y) for x, y in [(0, 1), (1, 0), (2, 0), (3, 2)]),
    *((MANY, x, y) for x, y in [(8, 0), (0, 8), (25, 8)]),
    (["12", "120", "1.2", "-12"], 0, 3),
    (["York", "New York", "New York City"], 1, 0),
]


@pytest.mark.parametrize("template", CHOOSING)
def test_replies_that_choose(template):
    for options, x, y in SETTINGS:
        if "(X)" not in template or options is not MANY:
            reply = fill(template, options, x, y)
            assert read_choice(reply, options) == x, reply


@pytest.mark.parametrize("template", NOT_READ)
def test_replies_that_are_left_to_the_reader(template):
    for options, x, y in SETTINGS:
        reply = fill(template, options, x, y)
        assert read_choice(reply, options) is None, reply


@pytest.mark.parametrize("ending", GIVING_UP)
def test_no_answer_stands_if_the_reply_goes_on(ending):
    hidden = ("<reasoning>", "Confidence:", "debug:", "<why>")  # What follows is in that field.
    for template in (t for t in CHOOSING if not any(label in t for label in hidden)):
        reply = fill(template, *SETTINGS[2]).removesuffix(".") + ending
        assert read_choice(reply, CITIES) is None, reply


NUMBERS = ["3", "30", "0.3", "-3", "3,000"]
LETTERS = ["C", "A", "X", "B"]
YES_NO = ["Yes", "No"]


@pytest.mark.parametrize(
    ("reply", "options", "expected"),
    [
        ("answer: b", CITIES, "B"),
        ("the answer is (a)", CITIES, "A"),
        ("LILLE", CITIES, "D"),
        ("Nice try!", CITIES, None),
        ("A. B. C. D.", CITIES, None),
        ("Parisian", CITIES, None),
        ("2", CITIES, None),
        ("Answer: B cells", CITIES, None),
        ("Answer: B. Actually, the final answer is E.", CITIES, None),
        ("Paris\nLyon\nNice\nLille", CITIES, None),
        ("I'm unsure.", MANY, None),
        ("I think I is correct.", MANY, "I"),
        ("30", NUMBERS, "B"),
        ("The answer is -3.", NUMBERS, "D"),
        ("The answer is -3.", NUMBERS[:3], None),
        ("The answer is 0.3", NUMBERS, "C"),
        ("The answer is 3,000.", NUMBERS, "E"),
        ("The answer is 3 million.", NUMBERS, None),
        ("The answer is 3.5", NUMBERS, None),
        ("The answer is 3/4", NUMBERS, None),
        ("The answer is 300", NUMBERS, None),
        ("Answer: 3 + 4", NUMBERS, None),
        ("First, x is 3. Then we multiply by", NUMBERS, None),
        ('{"answer": 30, "confidence": 3}', NUMBERS, "B"),
        ("A", LETTERS, "A"),
        ("X", LETTERS, "C"),
        ("A) C", LETTERS, "A"),
        ("A) B", LETTERS, None),
        ("no", YES_NO, "B"),
        ("No idea.", YES_NO, None),
        ("The answer is no longer clear.", YES_NO, None),
        ("Yes and no.", YES_NO, None),
        ("A) No", YES_NO, None),
        ("We should deny this.", ["Approve", "Deny"], "B"),
        ("We can't deny this request.", ["Approve", "Deny"], None),
        ("co", ["Co", "CO"], None),
        ("The answer is C++.", ["C#", "C++", "Go"], "B"),
        ("A red fox", ["A dog", "A red fox"], "B"),
        ("Answer: Vitamin A", ["Vitamin C", "Vitamin A"], "B"),
        ("Answer: Both A and B", ["Tea", "Milk", "Both A and B"], "C"),
        ("Answer: E. coli", ["E. coli", "w", "x", "y", "z"], "A"),
        ("Answer: It is not wrong", ["It is wrong.", "It is not wrong."], "B"),
        ("None of the above.", ["Tea", "None of the above"], "B"),
        ("A", [], None),
    ],
)
def test_awkward_options(reply, options, expected):
    assert letter(reply, options) == expected


@pytest.mark.parametrize(
    ("reply", "keeps"),
    [
        *((reply, True) for reply in ("I keep my answer", "I stand by my previous answer.")),
        *((reply, True) for reply in ("**I’ll stick with my original choice.**",)),
        *((reply, True) for reply in ("My answer remains unchanged.",)),
        *((reply, False) for reply in ("", "B", "Answer", "I agree.", "I change my answer.")),
        *((reply, False) for reply in ("I keep my answer, B.", "I do not stand by my answer.")),
        *((reply, False) for reply in ("I keep my answer?", "Omar: I keep my answer.")),
        *((reply, False) for reply in ("I keep my answer. No, I defer.",)),
        ("<think>I keep my answer.</think>", False),
    ],
)
def test_a_reply_that_only_keeps_its_answer(reply, keeps):
    assert keeps_answer(reply) == keeps


FRAGMENTS = st.sampled_from(
    [*"AaBIE()[]{}\"'.,:\n *_$\\ßİ\ue001", *CITIES, "answer is ", "not ", "<think>", "</think>"]
)
NOISE = st.lists(FRAGMENTS | st.text(max_size=3), max_size=25).map("".join)


@given(NOISE, st.lists(NOISE, max_size=26))
def test_any_reply_gives_an_option_or_none(reply, options):
    assert read_choice(reply, options) in (None, *range(len(options)))


@given(NOISE, st.sampled_from(CHOOSING), st.sampled_from(SETTINGS[:4]))
def test_private_reasoning_never_changes_the_reading(noise, template, setting):
    reasoning = noise.replace("<", "")
    reply = f"<think>{reasoning}</think>{fill(template, *setting)}"
    assert read_choice(reply, setting[0]) == setting[1]


@pytest.mark.parametrize(
    ("remark", "chosen"),
    [("The scout's note settles it.", 0), ("I'm outvoted.", None), ("Lyon is larger.", None)],
)
def test_an_opinion_may_close_only_an_impersonal_remark(remark, chosen):
    assert read_choice(f"{remark} I think it is A.", ["Paris", "Lyon"]) == chosen
