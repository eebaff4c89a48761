"""What `train` writes, for each kind of model.

The files `ngrams_*` and `words_*` are of kinds that it wrote in format version 1, and so have no recipe.
"""

import random
from pathlib import Path

from compatibility.make.exports import CLASSES, ORACLE, class_examples, sentence_checkpoint
from compatibility.make.records import ranked, record
from support import mediapipe_tasks
from support.cli import json_lines
from support.corpora import TOPICS, language_rows, sentence, tickets, write_csv, write_word_lists
from support.tiny_tasks import encode
from support.trained import scores_in_litert

# Texts of no one topic, whose scores are far from 0 and 1.
TEXTS = ["My PARCEL wasn't at the Address!", "refund password", "café 12,50 € 😀 快递 locked", "please help"]


def train(path, rows, *flags, header=("text", "label")):
    return json_lines("train", write_csv(Path("data.csv"), rows, header), path, "--threads", 1, *flags)[0]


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


def characters(path):
    rows = [(f"{text} {'😍?4'[row % 3]}", label) for row, (text, label) in enumerate(noisy_tickets())]
    train(path, rows, "--max-size", "20kB")
    return from_mediapipe(path, [*TEXTS, "😍", "why?", "CAFE\u0301 4"])


def pruned_characters(path):
    """Many labels make rows wide, and then an index pays."""
    generator = random.Random(0)
    words = ["".join(generator.choices("abcdefghijklmnopqrst", k=6)) for _ in range(3000)]
    rows = [(" ".join([words[row % 41], *generator.sample(words, 3)]), f"c{row % 41}") for row in range(410)]
    summary = train(path, rows, "--quantize", "int4", "--max-size", "70kB")
    assert summary["ngrams"]["pruned"], summary["ngrams"]
    return from_mediapipe(path, [f"{words[0]} {words[9]}", f"{words[20]} {words[500]} {words[29]}"])


def none_label(path):
    rows = [*noisy_tickets(), *[(f"hello and good {time}", "other") for time in ["day", "night", "morning"]]]
    train(path, rows, "--none-label", "other", "--max-size", "30kB")
    return from_mediapipe(path, [*TEXTS, "12345", "hello", "please refund my invoice", "my parcel is late"])


def columns_and_several_labels(path):
    generator = random.Random(0)
    choices = [generator.sample(list(TOPICS), generator.choice([1, 2])) for _ in range(120)]
    rows = [
        (sentence(generator, *topics[:1]), sentence(generator, *topics[1:]), "|".join(topics))
        for topics in choices
    ]
    summary = train(
        path, rows, "--none-label", "other", "--max-size", "50kB", header=("title", "body", "label")
    )
    assert summary["multi_label"] and summary["text_columns"] == ["title", "body"], summary
    return from_mediapipe(path, ["refund\x1fpassword", "password\x1frefund", "my parcel\x1f", "\x1f12345"])


def index(path):
    generator = random.Random(0)
    words = ["".join(generator.choices("abcdefghijklmnopqrst", k=6)) for _ in range(600)]
    rows = [
        (" ".join(generator.sample(words[row % 200 * 3 :][:4], 2)), f"c{row % 200}") for row in range(600)
    ]
    summary = train(path, rows, "--max-size", "40kB")
    assert summary["ngrams"]["kind"] == "index", summary
    texts = [f"{words[1]} {words[31]}", f"{words[20]}, {words[500]}!"]
    best = [
        dict(sorted(each.items(), key=lambda item: -item[1])[:2]) for each in scores_in_litert(path, texts)
    ]
    examples = [{"text": text, "answer": ranked(scores)} for text, scores in zip(texts, best, strict=True)]
    return record("text-classification", "LiteRT, on SentencePiece's ids", examples)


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


def languages_by_words(path):
    """A text's spans are the parts that it was joined from, with MediaPipe's answer for each."""
    write_word_lists(Path("lists"))
    Path("priors.tsv").write_text("language\tweight\nen\t9\nfr\t3\nde\t1\nru\t1\nja\t1\n")
    flags = ["--max-size", "50kB", "--word-lists", "lists", "--priors", "priors.tsv"]
    train(path, language_rows(), "--task", "language-identification", *flags)
    single = [
        "better weather",
        "Demain MATIN",
        "the temps",
        "wetter",
        "we",
        "завтра the утром",
        "明日の朝",
        "ກກ",
    ]
    mixed = [
        ["We shall walk tomorrow morning 😀!", "Le temps sera bien meilleur à pied."],
        [
            "Завтра утром погода будет лучше.",
            "Das Wetter wird morgen viel besser sein.",
            "明日の朝は天気が良く",
        ],
        ["The weather will be better. We shall walk."],
    ]

    def best(texts):
        return [ranked(scores)["labels"][0] for scores in mediapipe_tasks.detect_language(path, texts)]

    examples = [
        {"text": text, "answer": {"labels": [label]}}
        for text, label in zip(single, best(single), strict=True)
    ]
    for parts in mixed:
        text = " ".join(parts)
        whole, *own = best([text, *parts])
        spans = [
            {**label, "text": part, "start": text.index(part), "end": text.index(part) + len(part)}
            for part, label in zip(parts, own, strict=True)
        ]
        examples.append({"text": text, "answer": {"labels": [whole], "spans": spans}})
    return record(
        "language-identification", "MediaPipe, on each text and on the parts that made it", examples
    )


def head_on_encoder(path):
    generator = random.Random(0)
    rows = [
        (" ".join(generator.choices(["the", "film", "is", "very"], k=4) + [label]), label)
        for label in CLASSES * 20
    ]
    train(path, rows, "--encoder", sentence_checkpoint("normalized"), "--frozen", "--quantize", "float32")
    examples = class_examples(path, zip(["this film is good", "bad movie", "it is"]), encode=encode)
    return record("text-classification", ORACLE, examples, labels=CLASSES)


def none_on_encoder(path):
    generator = random.Random(0)
    rows = [
        (" ".join(generator.choices(["the", "film", "is", "very"], k=4) + [label]), label)
        for label in CLASSES * 20
    ]
    train(
        path,
        rows,
        "--encoder",
        sentence_checkpoint("normalized"),
        "--frozen",
        "--quantize",
        "fp16",
        "--none-label",
        "other",
    )
    texts = [rows[0][0], "bad movie", "the film is the good", "is very is film bad", "12345"]
    return {**from_mediapipe(path, texts), "tolerance": 2e-3, "labels": [*sorted(CLASSES), "other"]}


RECIPES = {
    "characters.tflite": characters,
    "characters_pruned.tflite": pruned_characters,
    "characters_none_label.tflite": none_label,
    "characters_columns.tflite": columns_and_several_labels,
    "characters_index.tflite": index,
    "head_none_label.tflite": none_on_encoder,
    "languages.tflite": languages,
    "languages_by_words.tflite": languages_by_words,
    "head_on_encoder.tflite": head_on_encoder,
}
