"""A question may have no answer. The model's best span is "film", then the null span, then anything else."""

import json

import pytest
from scipy.special import softmax
from support.cli import json_lines, textlite
from support.scripted import scripted_model
from support.task_oracles import close_to


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    logits = {"film": [4, 4], "[CLS]": [2, 2], "good": [1, 1]}
    return scripted_model(tmp_path_factory.mktemp("answerer"), "question-answering", logits, [0, 0])


def test_the_null_span_wins_where_the_context_lacks_the_answer(model):
    null, _, _, good = softmax([2, 0, 0, 1]) ** 2
    arguments = ["run", model, "what film", "--context", "it is good"]
    assert json_lines(*arguments) == close_to([{"answer": "", "start": 0, "end": 0, "score": null}])
    assert textlite(*arguments).stdout.startswith("(none)")
    assert json_lines(*arguments, "--always-answer") == close_to(
        [{"answer": "good", "start": 6, "end": 10, "score": good}]
    )


@pytest.mark.parametrize(("before", "after"), [(0, 500), (250, 250), (500, 0)])
def test_one_window_with_the_answer_is_enough(model, before, after):
    (line,) = json_lines("run", model, "what", "--context", "the " * before + "film" + " the" * after)
    assert (line["answer"], line["start"]) == ("film", 4 * before)


def test_squad_2_is_scored(model, tmp_path):
    def paragraph(context, *answers):
        plausible = [{"text": "good", "answer_start": 0}]
        questions = [
            {"question": "what", "is_impossible": False, "answers": [{"text": answer, "answer_start": 0}]}
            if answer
            else {"question": "what", "is_impossible": True, "answers": [], "plausible_answers": plausible}
            for answer in answers
        ]
        return {"context": context, "qas": questions}

    paragraphs = [
        paragraph("good film", "film", "good film", None),
        paragraph("good", "good", None, None, None),
    ]
    data = tmp_path / "dev.json"
    data.write_text(json.dumps({"version": "v2.0", "data": [{"paragraphs": paragraphs}]}))

    def figures(*flags):
        (score,) = json_lines("eval", model, data, *flags)
        return [score[key] for key in ("rows", "value", "exact_match", "has_answer_f1", "no_answer_f1")]

    assert figures() == pytest.approx([7, (5 / 3 + 3) / 7, 4 / 7, 5 / 9, 3 / 4])
    assert figures("--always-answer") == pytest.approx([7, 8 / 3 / 7, 2 / 7, 8 / 9, 0])
