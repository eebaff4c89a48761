"""The built-in language model on texts that it never learnt from."""

from statistics import fmean

import pytest
from support import languages, mediapipe_tasks
from support.cli import json_lines
from support.data import shared

pytestmark = pytest.mark.models

CUTS = {
    "paragraphs": lambda text: [text],
    "first four words": lambda text: [" ".join(text.split()[:4])],
    "single words": lambda text: [word for word in text.split() if any(map(str.isalpha, word))],
}


@pytest.mark.parametrize(
    ("cut", "least_accuracy"), [("paragraphs", 0.975), ("first four words", 0.90), ("single words", 0.58)]
)
def test_udhr(cut, least_accuracy):
    files = [shared("data/langid/udhr.tsv"), shared("data/langid/extra/udhr.tsv")]
    rows = [line.split("\t") for file in files for line in file.read_text().splitlines()[1:]]
    samples = [(part, language) for text, language in rows for part in CUTS[cut](text)]
    answers = json_lines("langid", "--input", "-", "--top-k", 1, stdin="\n".join(text for text, _ in samples))
    right = [
        answer["labels"][0]["label"] == language
        for answer, (_, language) in zip(answers, samples, strict=True)
    ]
    print(f"{cut}: {sum(right) / len(right):.2%} of {len(right)}")
    assert sum(right) / len(right) >= least_accuracy


def test_mediapipe_tells_apart_languages_that_differ_in_vowel_signs():
    held_out = languages.read_samples(shared("data/langid/test.tsv"))
    samples = [sample for sample in held_out if sample.language in {"hi", "mr", "ne", "bn", "as"}]
    answers = mediapipe_tasks.detect_language(languages.BUILT_IN, [sample.text for sample in samples])
    right = languages.accuracy(samples, [max(answer, key=answer.get, default="und") for answer in answers])
    print(f"{right:.1%} of {len(samples)}")
    assert right >= 0.98


@pytest.fixture(scope="module")
def tatoeba():
    return languages.read_samples(shared("data/langid/tatoeba.tsv"))


def test_confident_answers_are_right(tatoeba):
    for samples in languages.words_pairs_and_sentences(tatoeba).values():
        assert fmean(languages.confident_marks(samples)) >= 0.95


def test_spans(tatoeba):
    assert languages.rightly_labelled_characters(tatoeba) >= 0.93
    assert languages.share_wrongly_split(tatoeba) < 0.03
