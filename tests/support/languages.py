"""Cuts labelled sentences into samples, and measures a language identifier on them."""

import random
import unicodedata
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from support.cli import ROOT, json_lines

BUILT_IN = ROOT / "src" / "device" / "langid" / "languages.tflite"
SMALL = BUILT_IN.with_name("languages-small.tflite")
CHAT_MESSAGES = ROOT / "tests" / "models" / "chat_messages.tsv"
CONFIDENT = 0.9


class Sample(NamedTuple):
    text: str
    language: str


class Guess(NamedTuple):
    language: str
    score: float


def read_samples(*paths: Path) -> list[Sample]:
    return [
        Sample(*line.split("\t"))
        for path in paths
        for line in path.read_text(encoding="utf-8").rstrip("\n").split("\n")[1:]
    ]


def is_in_word(character: str) -> bool:
    return unicodedata.category(character)[0] in "LM"


def words_pairs_and_sentences(sentences: list[Sample]) -> dict[str, list[Sample]]:
    """From each sentence that has them: a word of five letters or more, and two neighbours of ten or more."""
    generator = random.Random(0)
    cuts: dict[str, list[Sample]] = {"words": [], "pairs": [], "sentences": sentences}
    for text, language in sentences:
        words = "".join(each if is_in_word(each) else " " for each in text.lower()).split()
        pairs = [" ".join(pair) for pair in zip(words, words[1:], strict=False)]
        for cut, parts, shortest in [("words", words, 5), ("pairs", pairs, 11)]:
            if long_enough := [part for part in parts if len(part) >= shortest]:
                cuts[cut].append(Sample(generator.choice(long_enough), language))
    return cuts


def ask(texts: list[str], *flags: object) -> list[dict]:
    return json_lines("langid", "--input", "-", "--top-k", 1, "--threads", 1, *flags, stdin="\n".join(texts))


def guesses(samples: list[Sample], *flags: object) -> list[Guess]:
    best = (answer["labels"][0] for answer in ask([sample.text for sample in samples], *flags))
    return [Guess(each["label"], each["score"]) for each in best]


def accuracy(samples: list[Sample], answers: list[str]) -> float:
    """The mean of the languages' own. No answer is a wrong one."""
    marks = defaultdict(list)
    for sample, answer in zip(samples, answers, strict=True):
        marks[sample.language].append(answer == sample.language)
    return fmean(map(fmean, marks.values()))


def our_accuracy(samples: list[Sample], *flags: object) -> float:
    return accuracy(samples, [guess.language for guess in guesses(samples, *flags)])


def confident_marks(samples: list[Sample], *flags: object) -> list[bool]:
    """For each answer that names a language with confidence: whether it is right."""
    return [
        guess.language == sample.language
        for sample, guess in zip(samples, guesses(samples, *flags), strict=True)
        if guess.score >= CONFIDENT and guess.language != "und"
    ]


def joined_texts(sentences: list[Sample], lengths: tuple[int, ...], is_mixed: bool) -> list[list[Sample]]:
    """The parts of 2,000 texts: each part in another language, or all in one."""
    generator = random.Random(0)
    by_language = defaultdict(list)
    for sentence in sentences:
        by_language[sentence.language].append(sentence)
    texts = []
    for _ in range(2000):
        languages = generator.sample(sorted(by_language), generator.choice(lengths))
        texts.append(
            [generator.choice(by_language[each if is_mixed else languages[0]]) for each in languages]
        )
    return texts


def spans_of(texts: list[list[Sample]], *flags: object) -> list[list[dict]]:
    joined = [" ".join(part.text for part in parts) for parts in texts]
    return [answer["spans"] for answer in ask(joined, "--spans", *flags)]


def rightly_labelled_characters(sentences: list[Sample], *flags: object) -> float:
    """Of texts in two or three languages. The spaces that join their sentences do not count."""
    texts = joined_texts(sentences, (2, 3), is_mixed=True)
    right = total = 0
    for parts, spans in zip(texts, spans_of(texts, *flags), strict=True):
        start = 0
        for text, language in parts:
            end = start + len(text)
            overlaps = (min(end, s["end"]) - max(start, s["start"]) for s in spans if s["label"] == language)
            right += sum(max(overlap, 0) for overlap in overlaps)
            total += len(text)
            start = end + 1
    return right / total


def share_wrongly_split(sentences: list[Sample], *flags: object) -> float:
    """Of texts of two or three sentences in one language."""
    return fmean(len(spans) > 1 for spans in spans_of(joined_texts(sentences, (2, 3), False), *flags))
