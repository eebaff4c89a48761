"""On older releases of LiteRT, a file of each mode gives the right answers or refuses to load."""

import json
import subprocess

import numpy as np
import pytest
from support.checkpoints import generator, token_row
from support.cli import ROOT, json_lines
from support.data import hub_checkpoint, shared
from support.exports import export
from support.litert import LiteRT
from support.quantized import SCHEMES, lookup_graph, quantize, relative_error, write_texts

pytestmark = pytest.mark.models

RELEASES = ["1.4", "2.0"]
MODES = {
    "float32": [],
    **SCHEMES,
    "int8x16-fallback": ["--quantize", "int8x16", "--fallback-to-float"],
    "auto": ["--quantize", "auto"],
}
# So that the tests cannot pass by refusals alone.
MUST_RUN = {"float32", "fp16", "int8-dynamic", "int8-fallback"}


def old_results(path, feeds, mode):
    """The outputs of each release and kernel set that loads the file."""
    results = {}
    for release in RELEASES:
        python = ROOT / f".venv-litert-{release}" / "bin" / "python"
        assert python.exists(), "`make test-models` makes this environment"
        process = subprocess.run(
            [python, "-P", ROOT / "tests" / "support" / "litert_worker.py", path],
            input=json.dumps(feeds, default=np.ndarray.tolist),
            capture_output=True,
            text=True,
        )
        assert process.returncode == 0, process.stderr
        for kernels, result in json.loads(process.stdout).items():
            print(mode, release, kernels, result.get("refusal", "runs")[:80])
            if "outputs" in result:
                results[release, kernels] = np.array(result["outputs"])
    assert len(results) == 2 * len(RELEASES) or mode not in MUST_RUN
    return results


def in_mode(source, output, mode, calibration):
    if mode == "float32":
        return source
    rows = (
        ["--data", calibration, "--max-drop", 50]
        if mode == "auto"
        else ["--calibration-dataset", calibration]
    )
    quantize(source, output, *MODES[mode], *rows, "--num-calibration-samples", 32)
    return output


def feed_of(ids):
    ids = np.array([ids])
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}


@pytest.mark.parametrize("mode", MODES)
def test_a_tiny_encoder(embedder, texts, output, mode):
    feeds = [feed_of(token_row(length)[0]) for length in (5, 12)]
    path = in_mode(embedder, output, mode, texts)
    expected = [next(iter(LiteRT(path).run(feed).values())).ravel() for feed in feeds]
    for place, outputs in old_results(path, feeds, mode).items():
        assert relative_error(expected, outputs) < 0.1, place


@pytest.mark.parametrize("mode", ["fp16", "int8-dynamic", "int4"])
@pytest.mark.parametrize("width", [16, 50, 64])
def test_a_table_alone(tmp_path, output, mode, width):
    table = generator("table").standard_normal((2000, width))
    quantize(lookup_graph(tmp_path / "in.tflite", table), output, "--quantize", mode)
    results = old_results(output, [{"in0": np.arange(2000)}], mode)
    assert bool(results) == ((mode, width) != ("int4", 64))
    for place, outputs in results.items():
        assert relative_error(table.ravel(), outputs[0]) < 0.15, place


@pytest.fixture(scope="module")
def sst2(tmp_path_factory):
    checkpoint = hub_checkpoint("distilbert/distilbert-base-uncased-finetuned-sst-2-english")
    return export(checkpoint, tmp_path_factory.mktemp("sst2") / "float.tflite")


@pytest.mark.parametrize("mode", MODES)
def test_sst2(sst2, tmp_path, output, mode):
    lines = shared("data/sst2/train_sentences.tsv").read_text().splitlines()[1:41]
    calibration = write_texts(tmp_path / "texts.txt", [line.split("\t")[0] for line in lines])
    texts = ["A lovely film.", "Dull and far too long.", "Warm and funny.", "A waste of time."]
    feeds = [feed_of(line["ids"]) for line in json_lines("tokenize", sst2, *texts)]
    reference = LiteRT(sst2)
    expected = np.concatenate([reference.run(feed)["probability"] for feed in feeds])
    for place, found in old_results(in_mode(sst2, output, mode, calibration), feeds, mode).items():
        assert found == pytest.approx(expected, abs=0.02), place
        if mode in ("float32", "fp16", "int8-dynamic"):
            assert np.log(found) == pytest.approx(np.log(expected), abs=0.5), place
