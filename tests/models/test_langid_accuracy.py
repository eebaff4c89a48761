"""The built-in language model on the Universal Declaration of Human Rights, which it never learnt from."""

import pytest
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
