"""What `train` writes, for each target and kind of table."""

import random
from functools import partial
from pathlib import Path

from compatibility.make.exports import CLASSES, ORACLE, class_examples, sentence_checkpoint
from compatibility.make.records import ranked, record
from support import mediapipe_tasks
from support.cli import json_lines
from support.corpora import TOPICS, sentence, tickets, write_csv
from support.tiny_tasks import encode

# Texts of no one topic, whose scores are far from 0 and 1.
TEXTS = ["My PARCEL wasn't at the Address!", "refund password", "café 12,50 € 😀 快递 locked", "please help"]


def train(path, rows, *flags):
    return json_lines("train", write_csv(Path("data.csv"), rows), path, "--threads", 1, *flags)[0]


def from_mediapipe(path, texts=TEXTS):
    answers = mediapipe_tasks.classify(path, texts)
    examples = [{"text": text, "answer": ranked(scores)} for text, scores in zip(texts, answers, strict=True)]
    return record("text-classification", "MediaPipe", examples)


def noisy_tickets():
    """Some wrong labels keep the calibrated scores soft."""
    generator = random.Random(0)
    return [
        (text, generator.choice(list(TOPICS)) if generator.random() < 0.2 else label)
        for text, label in tickets()
    ]


def tables(path, target, bits):
    summary = train(
        path, noisy_tickets(), "--target", target, "--quantize", f"int{bits}", "--max-size", "16kB"
    )
    assert summary["ngrams"]["bits"] == bits and not summary["ngrams"]["pruned"], summary
    return from_mediapipe(path)


def pruned_tables(path, target):
    """Many labels make rows wide, and then an index pays."""
    generator = random.Random(0)
    words = ["".join(generator.choices("abcdefghijklmnopqrst", k=6)) for _ in range(600)]
    rows = [
        (" ".join(generator.sample(words[row % 8 * 4 :][:4], 1) + generator.sample(words, 4)), f"c{row % 8}")
        for row in range(240)
    ]
    summary = train(path, rows, "--target", target, "--quantize", "int8", "--max-size", "30kB")
    assert summary["ngrams"]["pruned"], summary
    return from_mediapipe(
        path, [f"{words[0]} {words[9]}", f"{words[20]} {words[500]} {words[29]}", "unheard of"]
    )


def several_labels(path):
    generator = random.Random(0)
    choices = [generator.sample(list(TOPICS), generator.choice([1, 2])) for _ in range(120)]
    rows = [(sentence(generator, *topics), "|".join(topics)) for topics in choices]
    summary = train(path, rows)
    assert summary["multi_label"] and summary["ngrams"]["bits"] < 4, summary
    return from_mediapipe(path)


def languages(path):
    words = {
        "en": "the weather will be much better tomorrow morning and we shall walk",
        "fr": "le temps sera bien meilleur demain matin et nous irons à pied",
    }
    generator = random.Random(0)
    rows = [(" ".join(generator.sample(words[code].split(), 5)), code) for code in list(words) * 100]
    train(path, rows, "--task", "language-identification", "--max-size", "16kB")
    texts = ["better weather", "demain matin", "the temps"]
    answers = mediapipe_tasks.detect_language(path, texts)
    examples = [{"text": text, "answer": ranked(scores)} for text, scores in zip(texts, answers, strict=True)]
    return record("language-identification", "MediaPipe, which leaves out scores under 0.2", examples)


def head_on_encoder(path):
    generator = random.Random(0)
    rows = [
        (" ".join(generator.choices(["the", "film", "is", "very"], k=4) + [label]), label)
        for label in CLASSES * 20
    ]
    train(path, rows, "--encoder", sentence_checkpoint("normalized"), "--quantize", "float32")
    examples = class_examples(path, zip(["this film is good", "bad movie", "it is"]), encode=encode)
    return record("text-classification", ORACLE, examples, labels=CLASSES)


RECIPES = {
    "ngrams_8_bits.tflite": partial(tables, target="mediapipe", bits=8),
    "ngrams_4_bits.tflite": partial(tables, target="mediapipe", bits=4),
    "ngrams_pruned.tflite": partial(pruned_tables, target="mediapipe"),
    "ngrams_multi_label.tflite": several_labels,
    "words_8_bits.tflite": partial(tables, target="litert", bits=8),
    "words_4_bits.tflite": partial(tables, target="litert", bits=4),
    "words_pruned.tflite": partial(pruned_tables, target="litert"),
    "languages.tflite": languages,
    "head_on_encoder.tflite": head_on_encoder,
}
