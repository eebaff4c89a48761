"""What `metadata` writes, on graphs that LiteRT's own bindings made."""

from pathlib import Path

from compatibility.make.records import FILES, PICTURE, ranked, record
from compatibility.make.tokenizers import small_sentencepiece
from compatibility.make.trained import from_mediapipe
from support import mediapipe_tasks
from support.checkpoints import TOKENS, WORDS
from support.cli import textlite
from support.quantized import write_texts
from support.small_graphs import (
    bag_of_tokens,
    mean_colour,
)

TEXTS = ["The film was good.", "it isn't a ﬁne Café 東京", ""]


def describe(path, bare, *flags, labels=("no", "yes")):
    textlite("metadata", bare, path, "--labels", write_texts(Path("labels.txt"), labels), *flags)


def regex(path):
    tokens = ["<PAD>", "<START>", "<UNKNOWN>", *WORDS.split()]
    vocabulary = write_texts(Path("vocab.txt"), [f"{token} {index}" for index, token in enumerate(tokens)])
    bare = bag_of_tokens(Path("bare.tflite"), names=["ids"], rows=len(tokens))
    describe(path, bare, "--regex", r"[^\w\']+", "--vocab", vocabulary)
    return from_mediapipe(path, TEXTS)


def wordpiece(path):
    sigmoids = write_texts(Path("sigmoids.txt"), ["0.9,2,0.5", "1,0.7,-1,0.01"])
    flags = ["--bert-vocab", write_texts(Path("vocab.txt"), TOKENS)]
    flags += ["--score-calibration", sigmoids, "--score-transform", "log"]
    describe(path, bag_of_tokens(Path("bare.tflite"), rows=len(TOKENS)), *flags)
    return from_mediapipe(path, TEXTS)


def sentencepiece(path):
    Path("pieces.model").write_bytes(small_sentencepiece("unigram"))
    describe(path, bag_of_tokens(Path("bare.tflite"), rows=70), "--sentencepiece", "pieces.model")
    return from_mediapipe(path, ["The film was good.", "a ﬁne Café 東京", ""])


def image(path):
    """The picture has the input's size, so nothing is resized."""
    bare = mean_colour(Path("bare.tflite"))
    describe(path, bare, "--mean", 127.5, "--std", 127.5, labels=["red", "green", "blue"])
    (answer,) = mediapipe_tasks.classify_images(path, [FILES / PICTURE])
    return record("image-classification", "MediaPipe", [{"image": PICTURE, "answer": ranked(answer)}])


RECIPES = {
    "described_regex.tflite": regex,
    "described_wordpiece.tflite": wordpiece,
    "described_sentencepiece.tflite": sentencepiece,
    "described_image.tflite": image,
}
