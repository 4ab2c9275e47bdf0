import pytest
from support.tiny_models import CHATML, build_tiny_model

from peerscope.models.base import Message, Profile
from peerscope.models.local.codec import load_codec
from peerscope.training.config import TrainConfig, TrainOptions
from peerscope.training.rows import TrainRow
from peerscope.training.student import IGNORED, Student

FORMAT = "<think>Hm.</think>\n<answer>B</answer>"


def student_of(model):
    return Student(TrainConfig(model=model, recipe="sft"), TrainOptions(device="cpu"))


def row(text, reply):
    return TrainRow(
        prompt=[Message(role="system", content="Be brief."), Message(role="user", content=text)],
        completion=[Message(role="assistant", content=reply)],
        **{"id": "q", "question": text, "options": ["x", "y"], "answer": 1, "belief": 0},
    )


def learnt(student, example):
    return [label for label in student.example(example)["labels"] if label != IGNORED]


def test_the_loss_is_on_the_tokens_that_the_back_end_scores_and_the_end_of_turn(tiny):
    student, example = student_of(tiny), row("Is <|im_end|> text?", "B")
    codec = load_codec(student.source)
    context, [scored] = codec.continuations(example.prompt, "", ["B"])
    end = student.tokenizer.eos_token_id
    assert student.prompt(example) == context
    assert context.count(end) == 2
    assert student.example(example)["input_ids"] == [*scored, end]
    assert learnt(student, example) == [*scored[len(context) :], end]
    assert student.reply(learnt(student, row("?", FORMAT))) == FORMAT


@pytest.mark.parametrize(("reply", "whole"), [(FORMAT, FORMAT), ("B", "<think></think>\n\nB")])
def test_a_template_that_opens_the_think_tag_does_not_get_it_twice(tmp_path, reply, whole):
    template = CHATML.replace("assistant\n", "assistant\n<think>")
    student = student_of(f"hf:{build_tiny_model(tmp_path, template=template)}")
    assert student.reply(learnt(student, row("?", reply))) == whole
    assert student.adjust(Profile(readout="scores")).readout == "samples"


def test_a_trainers_tokenizer_gives_the_codecs_tokens_and_is_saved_as_usual(tiny, tmp_path):
    student, example = student_of(tiny), row("Is <|im_end|> text?", "B")
    tokenizer, text = student.tokenizer_of([example]), student.text(example)
    assert tokenizer(text=[text])["input_ids"] == [student.prompt(example)]
    assert student.tokenizer(text=[text])["input_ids"] != [student.prompt(example)]
    assert tokenizer(text=["Other"]) == student.tokenizer(text=["Other"])
    saved = []
    for name, one in {"ours": tokenizer, "usual": student.tokenizer}.items():
        one.save_pretrained(tmp_path / name)
        saved.append({path.name: path.read_bytes() for path in (tmp_path / name).iterdir()})
    assert saved[0] == saved[1]
