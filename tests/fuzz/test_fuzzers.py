"""A short run of each fuzzer, the same every time."""

import ctypes
import os
import re
import shutil
import subprocess

import pytest
from fuzz.seeds import MAKERS, write_seeds
from support.cli import BINARY

FUZZER = BINARY.parent / "fuzzer"
RUNS = {
    "model": 2000,
    "metadata": 500,
    "tokenizer": 500,
    "safetensors": 500,
    "pickle": 2000,
    "android": 1500,
    "data": 500,
    "index": 500,
    "languages": 500,
}
# Nothing may depend on the clock, on addresses, or on the order in which a folder lists its files.
REPEATABLE = ["-seed=1", "-reload=0", "-timeout=0", "-use_cmp=0", "-use_memmem=0", "-entropic=0"]


def fix_addresses():
    """Tables that are keyed by address take other paths when the kernel places memory at random."""
    no_randomization = 0x40000
    ctypes.CDLL(None).personality(no_randomization)


@pytest.mark.sanitized
@pytest.mark.parametrize("target", MAKERS)
def test_fuzzer(target, tmp_path):
    seeds = write_seeds(MAKERS[target], tmp_path / "seeds", tmp_path)
    (tmp_path / "list").write_text(",".join(map(str, seeds)))
    corpus = FUZZER.parent / "corpus" / target  # kept for the 32-bit builds
    shutil.rmtree(corpus, ignore_errors=True)
    corpus.mkdir(parents=True)
    process = subprocess.run(
        [FUZZER, f"--{target}", *REPEATABLE, f"-runs={RUNS[target]}", "-seed_inputs=@list", corpus],
        cwd=tmp_path,
        preexec_fn=fix_addresses,
        env={**os.environ, "TMPDIR": str(tmp_path)},
        capture_output=True,
        text=True,
        errors="replace",
    )
    assert process.returncode == 0, process.stderr[-5000:]
    at_start, at_end = map(int, re.findall(r"(?:INITED|DONE) +cov: (\d+)", process.stderr))
    assert at_end > at_start > 100, "the libraries are not instrumented"
