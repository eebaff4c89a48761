"""Real models and data give under Wine what they give on Linux."""

import filecmp
import json
import os
import subprocess

import pytest
from support.cli import BINARY, ROOT
from support.data import hub_checkpoint, shared
from support.hub import MODEL, Hub

pytestmark = pytest.mark.models

PROGRAMS = {"linux": ROOT / "build" / "textlite", "windows": BINARY}


@pytest.fixture
def on_both(tmp_path):
    """Runs a command in a folder for each system, and gives each one's JSON lines."""

    def run(*arguments, **variables):
        results = []
        for name, program in PROGRAMS.items():
            (tmp_path / name).mkdir(exist_ok=True)
            output = subprocess.check_output(
                [program, *arguments, "--json"], cwd=tmp_path / name, env=os.environ | variables
            )
            results.append([json.loads(line) for line in output.splitlines()])
        return results

    return run


def same_file(tmp_path, name):
    return filecmp.cmp(tmp_path / "linux" / name, tmp_path / "windows" / name, shallow=False)


def test_distilbert(on_both, tmp_path):
    checkpoint = hub_checkpoint("distilbert/distilbert-base-uncased-finetuned-sst-2-english")
    on_both("export", "-m", checkpoint, "modèle.tflite")
    on_both("quantize", "modèle.tflite", "模型.tflite", "--quantize", "int8-dynamic")
    assert same_file(tmp_path, "modèle.tflite") and same_file(tmp_path, "模型.tflite")

    hub = Hub(checkpoint)
    variables = {
        "HF_ENDPOINT": hub.front.url,
        "HF_HOME": "cache",
        "no_proxy": "127.0.0.1",
        "HF_HUB_OFFLINE": "0",
    }
    on_both("export", "-m", MODEL, "--quantize", "int8-dynamic", "hub.tflite", **variables)
    hub.close()
    assert same_file(tmp_path, "hub.tflite")

    sentences = shared("data/sst2/dev.tsv")
    linux, windows = on_both("run", "hub.tflite", "--input", sentences)
    assert len(linux) == 872 and windows == linux
    (linux,), (windows,) = on_both("eval", "模型.tflite", sentences)
    assert windows["value"] == linux["value"] > 0.9


def test_banking77(on_both, tmp_path):
    on_both("train", shared("data/banking77/train.csv"), "模型.tflite")
    (linux,), (windows,) = on_both("eval", "模型.tflite", shared("data/banking77/test.csv"))
    print(f"\nBanking77: {linux['value']} and {windows['value']}")
    assert windows["value"] == linux["value"] > 0.9


def test_languages(on_both):
    linux, windows = on_both("langid", "--input", shared("data/langid/test.tsv"))
    assert len(linux) > 1000 and windows == linux
