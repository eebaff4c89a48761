"""Memory stays flat where rows stream, and one giant input finds no quadratic path."""

import pytest
from support.cli import error_of
from support.data import FIXTURES
from support.growth import JOBS, Workshop, measure

# The sanitizers hold on to freed memory.
pytestmark = pytest.mark.unsanitized

STREAMING = [
    "run: CSV",
    "run: JSON Lines",
    "run: n-gram model",
    "eval",
    "tokenize",
    "quantize: calibration",
]
JOB_NAMED = {job.name: job for job in JOBS}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Workshop(tmp_path_factory.mktemp("growth"))


@pytest.mark.parametrize("name", STREAMING)
def test_ten_times_the_rows_take_no_more_memory(shop, name):
    job = JOB_NAMED[name]
    usual, large = (measure(job.arguments(shop, factor * job.usual_size)) for factor in (1, 10))
    assert large.peak_megabytes < usual.peak_megabytes + 6


def giant_jobs():
    for name, job in JOB_NAMED.items():
        if " one " in name:
            yield pytest.param(name, marks=[pytest.mark.models] if job.needs_shared else [])


@pytest.mark.parametrize("name", list(giant_jobs()))
def test_one_giant_input_is_within_bounds(shop, name):
    """Each takes under a second, and would take minutes if it were quadratic."""
    job = JOB_NAMED[name]
    assert measure(job.arguments(shop, 3 * job.usual_size), most_cpu_seconds=20).peak_megabytes < 200


@pytest.mark.parametrize(
    ("name", "piece"),
    [
        ("classifier", "a"),
        ("classifier", "한"),
        ("unigram", "a"),
        ("unigram", "Ж"),
        ("byte_level_bpe", "a"),
        ("sentencepiece_bpe", "a"),
        ("moses", "a"),
        ("described_wordpiece", "a"),
        ("words_8_bits", "a"),
        ("ngrams_8_bits", "a"),
        ("fill_mask", "a "),
    ],
)
def test_a_giant_text_takes_a_few_times_its_size(shop, name, piece):
    """Reading the line makes some copies of it. The tokenizer's own memory does not grow."""
    model = FIXTURES.with_name("compatibility") / "files" / f"{name}.tflite"

    def peak(megabytes):
        text = piece * (megabytes * 10**6 // len(piece.encode())) + " [MASK]"
        return measure(["run", model, "--input", shop.lines([text])]).peak_megabytes

    assert peak(5) - peak(1) < 4 * 5


@pytest.mark.parametrize(("start", "piece"), [("", ","), ("", "a "), ("__label__x ", "a ")])
def test_a_line_of_many_fields_takes_a_few_times_its_size(shop, start, piece):
    line = shop.lines([start + piece * (8_000_000 // len(piece))])
    assert measure(shop.classify(line)).peak_megabytes < 100


def test_a_row_of_too_many_fields_is_refused(shop):
    table = shop.lines(["text,label", "a," * 100_001], "input.csv")
    assert "line 2: the row is past the limit of 100000 fields" in error_of(*shop.classify(table))
