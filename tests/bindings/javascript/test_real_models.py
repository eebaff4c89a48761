"""On real int8 models the npm package gives the native build's tokens, and its scores to 0.2 points."""

import functools
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import textlite
from scipy.stats import spearmanr
from support.cli import ROOT
from support.data import hub_checkpoint, shared

pytestmark = [pytest.mark.models, pytest.mark.unsanitized]

HERE = Path(__file__).parent
WITH_NODE = {"PATH": f"{ROOT}/build-web-tools/emscripten/bin{os.pathsep}{os.environ['PATH']}"}
CHECKPOINTS = {
    "sst2": "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "ner": "dslim/bert-base-NER",
}


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")

    @functools.cache
    def export(name):
        checkpoint = hub_checkpoint(CHECKPOINTS[name])
        return textlite.export(checkpoint, folder / f"{name}.tflite", quantize="int8-dynamic").path

    return export


def columns(name):
    lines = shared(name).read_text().rstrip("\n").split("\n")[1:]
    return [list(column) for column in zip(*(line.split("\t") for line in lines), strict=True)]


def in_node(model, method, *words, relaxed=False):
    request = {"model": str(model), "options": {"relaxedSimd": relaxed}, "method": method, "words": words}
    command = ["node", HERE / "support" / "ask.js"]
    return json.loads(
        subprocess.check_output(command, input=json.dumps(request), text=True, env=os.environ | WITH_NODE)
    )


def to_utf16(text, offset):
    return len(text[:offset].encode("utf-16-le")) // 2


def assert_scores_alike(name, native, score, *call):
    """`score` takes JavaScript's answers."""
    simd, relaxed = (score(in_node(*call, relaxed=relaxed)) for relaxed in [False, True])
    print(f"{name}: native {100 * native:.2f}, SIMD128 {100 * simd:.2f}, relaxed SIMD {100 * relaxed:.2f}")
    assert [simd, relaxed] == pytest.approx([native, native], abs=0.002)


def wikigold():
    """The sentences, and (sentence, label, start, end) for each entity."""
    texts, entities = [], []
    for block in shared("data/ner/test_with_misc.conll").read_text().strip().split("\n\n"):
        text = ""
        for word, tag in (line.split(" ") for line in block.split("\n")):
            start, text = len(text), f"{text}{word} "
            if tag.startswith("I"):
                entities[-1] = (*entities[-1][:3], len(text) - 1)
            elif tag != "O":
                entities.append((len(texts), tag[2:], start, len(text) - 1))
        texts.append(text[:-1])
    return texts, entities


@pytest.mark.parametrize("name", CHECKPOINTS)
def test_token_ids_and_offsets(exported, name):
    texts = columns("data/sst2/dev.tsv")[0] + wikigold()[0] + columns("data/langid/udhr.tsv")[0]
    texts += [f"😀 {text} 𝒳" for text in texts[::50]]
    expected = [
        (tokens.ids, [[to_utf16(text, end) for end in ends] for ends in tokens.offsets])
        for text, tokens in zip(texts, textlite.load(exported(name)).tokenize(texts), strict=True)
    ]
    assert [(each["ids"], each["offsets"]) for each in in_node(exported(name), "tokenize", texts)] == expected


def test_accuracy_on_sst_2(exported):
    model, (texts, labels) = exported("sst2"), columns("data/sst2/dev.tsv")

    def accuracy(indexes):
        return np.mean(np.array(indexes) == np.array(labels, int))

    native = accuracy([each[0].index for each in textlite.load(model).classify(texts)])
    assert_scores_alike(
        "SST-2",
        native,
        lambda found: accuracy([each[0]["index"] for each in found]),
        model,
        "classify",
        texts,
    )


def test_spearman_on_sts_b(exported):
    model, (texts, pairs, scores) = exported("minilm"), columns("data/stsb/test.tsv")

    def spearman(found):
        return spearmanr(found, np.array(scores, float)).statistic

    native = spearman(textlite.load(model).similarity(texts, pairs))
    assert_scores_alike("STS-B", native, spearman, model, "similarity", texts, pairs)


def test_f1_on_wikigold(exported):
    model, (texts, entities) = exported("ner"), wikigold()

    def in_utf16(spans):
        return {(row, label, *(to_utf16(texts[row], end) for end in ends)) for row, label, *ends in spans}

    def f1(spans):
        return 2 * len(spans & in_utf16(entities)) / (len(spans) + len(entities))

    def score(found):
        return f1({(row, e["label"], e["start"], e["end"]) for row, each in enumerate(found) for e in each})

    tagged = enumerate(textlite.load(model).tag(texts))
    native = f1(in_utf16((row, e.label, e.start, e.end) for row, each in tagged for e in each))
    assert_scores_alike("WikiGold", native, score, model, "tag", texts)


def test_the_tarball_classifies_with_distilbert(exported):
    settings = os.environ | WITH_NODE | {"TEXTLITE_SST2": str(exported("sst2"))}
    subprocess.run(["node", "--test", HERE / "package.test.js"], env=settings, check=True)
