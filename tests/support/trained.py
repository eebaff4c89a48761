"""Training a classifier, and asking it and the stock runtimes."""

import json
import zipfile

import pytest
import sentencepiece

from support import mediapipe_tasks
from support.cli import json_lines, scores_by_label
from support.corpora import write_csv
from support.litert import LiteRT


def train(folder, rows, *flags, header=("text", "label")):
    model = folder / "model.tflite"
    data = write_csv(folder / "data.csv", rows, header)
    return model, json_lines("train", data, model, "--threads", 1, *flags)[0]


def scores(model, texts, *flags, **options):
    """For each text, label to score, best first."""
    lines = "\n".join(json.dumps({"text": text}) for text in texts)
    arguments = ["--top-k", 0, "--input", "-", "--text-column", "text", "--threads", 1, *flags]
    return [
        scores_by_label(answer) for answer in json_lines("run", model, *arguments, stdin=lines, **options)
    ]


def best_labels(model, texts):
    return [next(iter(answer)) for answer in scores(model, texts)]


def accuracy(model, rows):
    found = best_labels(model, [text for text, _ in rows])
    return sum(best == label for best, (_, label) in zip(found, rows, strict=True)) / len(rows)


def scores_in_litert(model, texts, padding=0, xnnpack=True):
    """Of an n-gram model, with the ids of the SentencePiece library."""
    packed = zipfile.ZipFile(model)
    pieces = sentencepiece.SentencePieceProcessor(model_proto=packed.read("sentencepiece.model"))
    labels = packed.read("labels.txt").decode().splitlines()
    runtime = LiteRT(model, xnnpack)
    answers = []
    for text in texts:
        ids = [pieces["[CLS]"], *pieces.encode(text), pieces["[SEP]"], *[0] * padding]
        feeds = {"input_ids": [ids], "attention_mask": [[1] * len(ids)], "token_type_ids": [[0] * len(ids)]}
        answers.append(dict(zip(labels, runtime.run(feeds)["probability"][0].tolist(), strict=True)))
    return answers


def assert_same_scores(ours, theirs, tolerance=1e-4):
    for own, other in zip(ours, theirs, strict=True):
        assert own == pytest.approx(other, abs=tolerance)


def assert_same_everywhere(model, texts):
    """An n-gram model's scores in MediaPipe, in LiteRT, and in textlite with and without its short cuts."""
    ours = scores(model, texts)
    assert_same_scores(ours, mediapipe_tasks.classify(model, texts))
    assert_same_scores(ours, scores_in_litert(model, texts))
    assert_same_scores(ours, scores_in_litert(model, texts, padding=9, xnnpack=False))
    assert_same_scores(ours, scores(model, texts, "--tokenizer", "mediapipe", env={"TEXTLITE_FUSE": "0"}))
