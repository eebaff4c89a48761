"""Memory stays flat where rows stream, and one giant input finds no quadratic path."""

import pytest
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


@pytest.mark.parametrize("name", [name for name in JOB_NAMED if " one " in name])
def test_one_giant_input_is_within_bounds(shop, name):
    """Each takes under a second, and would take minutes if it were quadratic."""
    job = JOB_NAMED[name]
    assert measure(job.arguments(shop, 3 * job.usual_size), most_cpu_seconds=20).peak_megabytes < 200
