"""Make training and test questions whose evidence states the answer, from XQuAD and SQuAD.

    python examples/papers/passages.py xquad.en.json dev-v1.1.json

The first file is in github.com/google-deepmind/xquad (Artetxe et al., 2020), and is a part of the
second, whose questions people wrote (Rajpurkar et al., 2016). Ours was data/dev-v1.1.json of
github.com/bloomsburyai/question-generation at 88cc78c, which has half of the articles.

This writes passages-train.jsonl and passages-test.jsonl, which share no Wikipedia article.
passages-swapped.jsonl is the training file with half of its answers made untrue, so that only
reading the evidence pays. passages-fresh.jsonl is from the test articles' other paragraphs.
"""

import json
import re
import sys
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from peerscope.seeds import derive_seed


class Fact(NamedTuple):
    question: str
    answer: str
    sentence: str

    @property
    def form(self):
        """Options of one form, such as two years or two names, cannot be told apart unread."""
        words = self.answer.split()
        return self.answer.isdigit(), any(map(str.isdigit, self.answer)), words[-1].istitle()

    def likeness(self, other):
        return SequenceMatcher(None, self.question.split(), other.question.split()).ratio()

    def mentions(self, other):
        return other.answer.casefold() in f"{self.question} {self.sentence}".casefold()


def facts(article):
    for paragraph in article["paragraphs"]:
        text = paragraph["context"]
        cuts = [0, *(m.end() for m in re.finditer(r"(?<=\w\w[.?!]) (?=[A-Z])", text)), len(text)]
        for item in paragraph["qas"]:
            answer, at = item["answers"][0]["text"], item["answers"][0]["answer_start"]
            start = max(cut for cut in cuts if cut <= at)
            end = min(cut for cut in cuts if cut >= at + len(answer))
            yield Fact(item["question"].strip(), answer, text[start:end].strip())


def questions(article):
    """The wrong option answers the most similar question, and its sentence is the decoy.

    So right and wrong peers both cite a sentence that holds their answer, and only reading it
    tells which.
    """
    known = list(facts(article))
    for fact in known:
        rivals = [f for f in known if f.form == fact.form]
        if rivals := [f for f in rivals if not (fact.mentions(f) or f.mentions(fact))]:
            rival = max(rivals, key=fact.likeness)
            yield {
                "question": f"On {article['title'].replace('_', ' ')}: {fact.question}",
                "options": [fact.answer, rival.answer],
                "answer": fact.answer,
                "evidence": fact.sentence,
                "decoy": rival.sentence,
            }


def swapped(row):
    """The two options change places in the evidence and the decoy, so the other one is right."""
    right, wrong = row["options"]
    return row | {
        "answer": wrong,
        "evidence": row["evidence"].replace(right, wrong),
        "decoy": row["decoy"].replace(wrong, right),
    }


def write(part, rows):
    lines = "".join(json.dumps(row) + "\n" for row in rows)
    Path(f"passages-{part}.jsonl").write_text(lines, encoding="utf-8")
    print(f"passages-{part}.jsonl: {len(rows)} questions")


def read(file):
    return json.loads(Path(file).read_text(encoding="utf-8"))["data"]


def is_test(article):
    return derive_seed("passages", article["title"]) % 5 < 2


def without(article, used):
    """The article, less each paragraph that has one of these questions."""
    kept = [p for p in article["paragraphs"] if used.isdisjoint(item["id"] for item in p["qas"])]
    return article | {"paragraphs": kept}


def main(part, whole):
    articles = read(part)
    train = [row for a in articles if not is_test(a) for row in questions(a)]
    write("train", train)
    write("test", [row for a in articles if is_test(a) for row in questions(a)])
    write("swapped", [swapped(r) if derive_seed("swap", r["question"]) % 2 else r for r in train])
    used = {item["id"] for a in articles for p in a["paragraphs"] for item in p["qas"]}
    write("fresh", [row for a in read(whole) if is_test(a) for row in questions(without(a, used))])


if __name__ == "__main__":
    main(*sys.argv[1:])
