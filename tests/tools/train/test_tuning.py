"""`train --encoder` on tiny encoders, which know nothing until they are tuned."""

import json
import random
import re
import subprocess

import numpy as np
import pytest
from support import mediapipe_tasks
from support.checkpoints import WORDS, tokenizer_json, write_checkpoint, write_sentence_model
from support.cli import BINARY, error_of, json_lines, textlite
from support.corpora import write_csv
from support.exports import export
from support.litert import LiteRT
from support.trained import accuracy, assert_same_scores, scores, train
from tokenizers import Tokenizer

# They would take minutes. The tests of the gradients run the same kernels under the sanitizers.
pytestmark = pytest.mark.unsanitized
FILLER = [word for word in WORDS.split() if word not in ("good", "bad", "not", "very")]
QUICKLY = ["--learning-rate", 3e-3]


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return write_sentence_model(tmp_path_factory.mktemp("encoder"))


def among_filler(generator, *words):
    mixed = [*generator.choices(FILLER, k=4), *words]
    generator.shuffle(mixed)
    return " ".join(mixed)


def reviews(count, seed=0):
    """A negation turns the label round, which no sum over words can follow."""
    generator = random.Random(seed)
    for row in range(count):
        word, before = ["good", "bad"][row % 2], ["very", "not"][row // 2 % 2]
        yield (
            among_filler(generator, word, before),
            "up" if (word == "good") == (before == "very") else "down",
        )


def easy_reviews(count, seed=0):
    generator = random.Random(seed)
    return [(among_filler(generator, label), label) for label in ["good", "bad"] * (count // 2)]


def in_litert(model, text, pair=None):
    encoding = Tokenizer.from_str(tokenizer_json()).encode(text, pair)
    feeds = {
        "input_ids": encoding.ids,
        "attention_mask": encoding.attention_mask,
        "token_type_ids": encoding.type_ids,
    }
    return next(iter(LiteRT(model).run({name: [row] for name, row in feeds.items()}).values()))[0]


def test_tuning_learns_more_than_a_head_on_the_frozen_encoder(tmp_path, encoder):
    rows, fresh = list(reviews(700)), list(reviews(100, seed=1))
    model, summary = train(tmp_path, rows, "--encoder", encoder, "--frozen")
    assert "tuning" not in summary and accuracy(model, fresh) < 0.92

    model, summary = train(tmp_path, rows, "--encoder", encoder, *QUICKLY, "--quantize", "float32")
    tuning = summary["tuning"]
    assert tuning["kept"] and tuning["recipe"] == "plain"
    assert summary["validation"]["value"] == tuning["tuned"] > max(tuning["frozen"], tuning["ngrams"])
    assert accuracy(model, fresh) > 0.95
    texts = [text for text, _ in fresh[:3]]
    assert_same_scores(scores(model, texts), mediapipe_tasks.classify(model, texts), 1e-3)
    assert in_litert(model, texts[0])[1] == pytest.approx(scores(model, texts)[0]["up"], abs=1e-3)


def test_few_rows_are_tuned_on_pairs_and_the_threads_change_nothing(tmp_path, encoder):
    data, model = write_csv(tmp_path / "data.csv", easy_reviews(40)), tmp_path / "model.tflite"
    files = []
    for flags in [["--threads", 1], ["--threads", 3], ["--threads", 1, "--seed", 1]]:
        process = textlite("train", data, model, "--encoder", encoder, *QUICKLY, "--json", *flags)
        tuning = json.loads(process.stdout)["tuning"]
        assert tuning["recipe"] == "pairs" and tuning["kept"]
        assert ("An n-gram model does as well" in process.stderr) == (tuning["ngrams"] >= tuning["tuned"])
        files.append(model.read_bytes())
    assert files[0] == files[1] != files[2]
    assert accuracy(model, easy_reviews(40, seed=1)) > 0.9


def test_the_frozen_encoder_is_written_where_tuning_does_worse(tmp_path, encoder):
    flags = ["--encoder", encoder, "--learning-rate", 0.5, "--recipe", "plain", "--epochs", 2]
    model, summary = train(tmp_path, easy_reviews(200), *flags)
    tuning = summary["tuning"]
    assert not tuning["kept"] and summary["validation"]["value"] == tuning["frozen"] > tuning["tuned"]
    assert accuracy(model, easy_reviews(60, seed=1)) > 0.75


def test_a_loss_that_diverges_is_never_written(tmp_path, encoder):
    data, model = write_csv(tmp_path / "data.csv", easy_reviews(40)), tmp_path / "model.tflite"
    message = error_of(
        "train", data, model, "--encoder", encoder, "--learning-rate", 1e6, "--weight-decay", 10
    )
    assert "starts again at a learning rate of 2e+05" in message and "lower --learning-rate" in message
    assert not model.exists()


@pytest.mark.parametrize("damage", [False, True])
def test_the_same_command_resumes_after_a_kill(tmp_path, encoder, damage):
    data = write_csv(tmp_path / "data.csv", list(reviews(120)))
    flags = ["--encoder", encoder, *QUICKLY, "--epochs", 6, "--threads", 1]
    textlite("train", data, tmp_path / "whole.tflite", *flags)
    model, states = tmp_path / "model.tflite", tmp_path / "model.tflite.resume"
    with subprocess.Popen([BINARY, "train", data, model, *map(str, flags), "--save-every", "0"]) as process:
        while not any(states.glob("[!.]*.tuning")):
            assert process.poll() is None
        process.kill()
    assert not model.exists()
    if damage:
        for state in states.glob("*.tuning"):
            state.write_bytes(state.read_bytes().replace(b"\0", b"\1", 1))

    message = textlite("train", data, model, *flags).stderr
    assert ("starts anew" if damage else "Resuming at step") in message
    assert model.read_bytes() == (tmp_path / "whole.tflite").read_bytes()
    assert not any(states.glob("[!.]*"))


def test_several_labels_a_row(tmp_path, encoder):
    def rows(count, seed):
        generator = random.Random(seed)
        for _ in range(count):
            labels = generator.sample(["good", "bad", "very"], generator.randint(1, 2))
            yield among_filler(generator, *labels), "|".join(labels)

    model, summary = train(tmp_path, list(rows(200, 0)), "--encoder", encoder, *QUICKLY)
    assert summary["multi_label"] and summary["tuning"]["kept"]
    fresh = write_csv(tmp_path / "fresh.csv", list(rows(60, 1)))
    assert json_lines("eval", model, fresh, "--label-separator", "|")[0]["value"] > 0.95


def pairs(count, seed, label_of):
    generator = random.Random(seed)
    for _ in range(count):
        first, second = generator.choices(["good", "bad"], k=2)
        yield (
            among_filler(generator, first),
            among_filler(generator, second),
            label_of(first, second, generator),
        )


def test_pairs(tmp_path, encoder):
    def label_of(first, second, _):
        return f"{first} then {second}"

    header = ("left", "right", "label")
    columns = ["--text-column", "left", "--pair-column", "right"]
    flags = ["--encoder", encoder, *QUICKLY, "--quantize", "float32", *columns]
    model, summary = train(tmp_path, list(pairs(300, 0, label_of)), *flags, header=header)
    assert summary["runs_on"] == {"litert": True, "mediapipe": False}
    fresh = write_csv(tmp_path / "fresh.csv", list(pairs(60, 1, label_of)), header)
    assert json_lines("eval", model, fresh, *columns)[0]["value"] > 0.9
    assert in_litert(model, "it is good of the film", "bad in this movie to").argmax() == 2
    assert "only a tuned --encoder" in error_of("train", fresh, model, *columns)


def test_regression_is_told_from_the_scores(tmp_path, encoder):
    def score_of(first, second, generator):
        return round(100 + 20 * (first == "good") + 10 * (second == "good") + generator.random(), 2)

    header = ("sentence1", "sentence2", "score")
    flags = ["--encoder", encoder, *QUICKLY, "--quantize", "float32"]
    model, summary = train(tmp_path, list(pairs(300, 0, score_of)), *flags, header=header)
    assert summary["validation"]["metric"] == "spearman" and summary["validation"]["value"] > 0.8
    fresh = list(pairs(20, 1, score_of))
    errors = [abs(in_litert(model, first, second)[0] - score) for first, second, score in fresh]
    assert np.mean(errors) < 3
    assert json_lines("eval", model, write_csv(tmp_path / "fresh.csv", fresh, header))[0]["value"] > 0.8

    words = write_csv(tmp_path / "words.csv", easy_reviews(8))
    assert "predicts numbers" in error_of("train", words, model, "--encoder", encoder, "--task", "regression")


def tagged_sentences(count, seed):
    """A code is one word of several tokens, and "very good" is one of two words."""
    generator = random.Random(seed)
    for _ in range(count):
        parts = [[(word, "O")] for word in generator.choices(FILLER, k=3)]
        parts += [[("very", "B-PRAISE"), ("good", "E-PRAISE")], [("xq" + generator.choice("zjk"), "S-CODE")]]
        generator.shuffle(parts)
        yield [("é", "O"), *(word for part in parts for word in part), (".", "O")]


def write_conll(path, sentences):
    path.write_text(
        "".join("".join(f"{word} {tag}\n" for word, tag in words) + "\n" for words in sentences), "utf-8"
    )
    return path


def write_spans(path, sentences):
    lines = []
    for row, words in enumerate(sentences):
        text = " ".join(word for word, _ in words).replace(" .", ".")
        found = [
            (*re.search(form, text).span(), label)
            for form, label in [("very good", "PRAISE"), ("xq.", "CODE")]
        ]
        spans = [
            dict(zip(["start", "end", "label"], span, strict=True)) if row % 2 else span for span in found
        ]
        lines.append(json.dumps({"text": text, "spans": spans}))
    path.write_text("\n".join(lines))
    return path


@pytest.mark.parametrize("write, name", [(write_conll, "data.conll"), (write_spans, "data.jsonl")])
def test_tagging(tmp_path, encoder, write, name):
    data, model = write(tmp_path / name, tagged_sentences(120, 0)), tmp_path / "model.tflite"
    task = ["--task", "token-classification"] * name.endswith("jsonl")
    summary = json_lines("train", data, model, "--encoder", encoder, *QUICKLY, *task, "--threads", 1)[0]
    assert summary["validation"]["metric"] == "f1" and summary["validation"]["value"] > 0.9
    assert json_lines("eval", model, write(tmp_path / name, tagged_sentences(30, 1)))[0]["value"] > 0.9
    entities = json_lines("run", model, "é the xqz is very good of.")[0]["entities"]
    assert [(each["text"], each["label"]) for each in entities] == [("xqz", "CODE"), ("very good", "PRAISE")]
    assert in_litert(model, "é the xqz is very good of.").argmax(axis=1)[2:9].tolist() == [
        0,
        1,
        2,
        2,
        0,
        3,
        4,
    ]


@pytest.mark.parametrize(
    "row, cure",
    [
        ({"text": "Ada", "spans": [[0, 9, "PER"]]}, "no part of a text of 3 characters"),
        ({"text": "Ada Byron", "spans": [[0, 9, "PER"], [4, 9, "PER"]]}, "overlaps"),
        ({"text": "Ada", "spans": [{"start": 0}]}, "a span is"),
        ({"text": "Ada", "spans": []}, "marks no entity"),
        ({"tokens": ["Ada", "is"], "ner_tags": [1, 0]}, "write their names"),
    ],
)
def test_tags_that_cannot_be_learnt(tmp_path, encoder, row, cure):
    (tmp_path / "data.jsonl").write_text(json.dumps(row))
    flags = ["--encoder", encoder, "--task", "token-classification"]
    assert cure in error_of("train", tmp_path / "data.jsonl", tmp_path / "model.tflite", *flags)


@pytest.mark.parametrize("student", ["ngrams", "encoder"])
def test_a_teacher_labels_texts_that_the_data_lacks(tmp_path, encoder, student):
    teacher = train(tmp_path, easy_reviews(200))[0].rename(tmp_path / "teacher.tflite")
    texts = tmp_path / "texts.txt"
    texts.write_text("\n".join(text for text, _ in easy_reviews(200, seed=1)))
    flags = ["--teacher", teacher, *(["--encoder", encoder, *QUICKLY] if student == "encoder" else [])]
    fresh = easy_reviews(60, seed=2)

    # These rows say nothing of the two words.
    few = [("the film", "good"), ("this movie", "bad"), ("what is it", "good"), ("who was in", "bad")]
    model, summary = train(tmp_path, few, *flags, "--unlabelled", texts)
    assert (summary["rows"], summary["taught_rows"]) == (204, 200) and summary["validation"]["rows"] <= 4
    assert accuracy(model, fresh) > 0.9
    summary = json_lines("train", texts, model, *flags, "--threads", 1)[0]
    assert summary["taught_rows"] == 200 and accuracy(model, fresh) > 0.9

    texts.write_text("\n".join(text for text, label in fresh if label == "good"))
    textlite("train", texts, model, *flags, "--threads", 1)
    assert accuracy(model, fresh) == 0.5

    other = write_csv(tmp_path / "other.csv", list(reviews(8)))
    assert "has the labels bad, good, and the data has down, up" in error_of("train", other, model, *flags)


def test_ngrams_learn_from_a_teacher_what_each_word_of_their_rows_means(tmp_path):
    generator = random.Random(0)
    good, bad = (["".join(generator.choices("bcdfgklmnprstvz", k=7)) for _ in range(120)] for _ in range(2))
    lessons = [
        (" ".join(generator.choices(words, k=3)), label)
        for words, label in [(good, "good"), (bad, "bad")] * 500
    ]
    teacher = train(tmp_path, lessons)[0].rename(tmp_path / "teacher.tflite")
    # One word in each row goes against the row's label, which the label alone cannot show.
    rows, outvoted = [], []
    for at in range(0, 120, 3):
        rows += [(" ".join([*good[at : at + 2], bad[at + 2]]), "good")]
        rows += [(" ".join([*bad[at : at + 2], good[at + 2]]), "bad")]
        outvoted += [(bad[at + 2], "bad"), (good[at + 2], "good")]
    assert accuracy(train(tmp_path, rows)[0], outvoted) < 0.2
    model, summary = train(tmp_path, rows, "--teacher", teacher)
    assert accuracy(model, outvoted) > 0.8
    # No word is in two rows, so only a leak could get a held-out row right more often than chance does.
    assert summary["rows"] == summary["validation"]["rows"] == 80 and summary["validation"]["value"] < 0.7


def test_max_size_drops_layers_and_tokens_and_unseen_words_still_work(tmp_path):
    encoder = write_checkpoint(tmp_path / "encoder", "modernbert", "feature-extraction")
    rows, flags = easy_reviews(100), ["--encoder", encoder, *QUICKLY, "--epochs", 4]
    message = error_of(
        "train", write_csv(tmp_path / "data.csv", rows), tmp_path / "no.tflite", *flags, "--max-size", "1kB"
    )
    least = int(re.search(r"--max-size of at least (\d+)kB", message)[1])
    model, summary = train(tmp_path, rows, *flags, "--max-size", f"{least}kB")
    assert 1000 * (least - 4) < model.stat().st_size <= 1000 * least
    assert (summary["tuning"]["layers"], summary["tuning"]["quantize"]) == (1, "int4")
    assert accuracy(model, easy_reviews(40, seed=1)) > 0.9
    assert "[UNK]" not in textlite("tokenize", model, "zebra movie").stdout


def test_max_size_without_training(tmp_path):
    checkpoint, model = write_checkpoint(tmp_path / "bert"), tmp_path / "model.tflite"
    whole = export(checkpoint, tmp_path / "whole.tflite")
    for mode in ["fp16", "int8-dynamic"]:
        expected = export(checkpoint, tmp_path / "mode.tflite", "--quantize", mode).read_bytes()
        assert json_lines("quantize", whole, model, "--max-size", len(expected))[0]["quantize"] == mode
        assert export(checkpoint, model, "--max-size", len(expected)).read_bytes() == expected
    least = re.search(r"at least (\d+)kB", error_of("quantize", whole, model, "--max-size", "1kB"))[1]
    textlite("quantize", whole, model, "--max-size", f"{least}kB", "--max-drop", 100)
    assert model.stat().st_size <= 1000 * int(least)


@pytest.mark.parametrize(
    "flags, status, cure",
    [
        (["--max-memory", "10kB"], 1, "give a smaller --encoder"),
        (["--frozen", "--epochs", 2], 2, "no --frozen"),
        (["--epochs", 0], 2, "--epochs"),
        (["--unlabelled", "texts.txt"], 2, "needs --teacher"),
    ],
)
def test_refusals(tmp_path, encoder, flags, status, cure):
    data = write_csv(tmp_path / "data.csv", easy_reviews(8))
    assert (
        cure
        in textlite("train", data, tmp_path / "m.tflite", "--encoder", encoder, *flags, status=status).stderr
    )
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]
