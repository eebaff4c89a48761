import numpy as np
import pytest
from support import mediapipe_tasks
from support.checkpoints import write_checkpoint
from support.cli import error_of, json_lines, textlite
from support.exports import export
from support.litert import LiteRT
from support.quantized import operands, quantize, sentences, write_json_lines, write_texts


def search(model, output, data, budget):
    return quantize(model, output, "--quantize", "auto", "--data", data, "--max-drop", budget)


def test_a_tighter_budget_gives_a_larger_file_that_meets_it(embedder, texts, tmp_path):
    others = sentences(40, "never seen")
    expected = np.array([line["embedding"] for line in json_lines("run", embedder, *others)])
    sizes = []
    for budget in (20, 0.1, 0.02):
        output = tmp_path / f"{budget}.tflite"
        result = search(embedder, output, texts, budget)
        assert result["search"]["rows"] == result["agreement"]["rows"] == 40
        assert result["agreement"]["drop"] <= budget and result["speed"]["median_ms"] > 0
        actual = np.array([line["embedding"] for line in json_lines("run", output, *others)])
        assert 100 * (1 - (actual * expected).sum(axis=1).mean()) < 2 * budget
        LiteRT(output)
        sizes.append(result["bytes"])
    assert sizes[0] < sizes[1] < sizes[2] < embedder.stat().st_size
    mixed = {types[1] for name, types in operands(tmp_path / "0.1.tflite") if name == "FULLY_CONNECTED"}
    assert {"int4", "int8"} <= mixed


def test_labels_make_the_score_the_measure(classifier, tmp_path, output):
    rows = [{"text": text, "label": index % 2} for index, text in enumerate(sentences(60))]
    result = search(classifier, output, write_json_lines(tmp_path / "labelled.jsonl", rows), 50)["agreement"]
    assert result["metric"] == "accuracy" and "never saw" in result["data"]
    assert result["drop"] == pytest.approx(100 * (result["reference_value"] - result["value"]))


def test_a_budget_that_cannot_be_met_shows_the_nearest(embedder, texts, output):
    message = error_of("quantize", embedder, output, "--quantize", "auto", "--data", texts, "--max-drop", 0)
    assert "nearest" in message and "MB" in message and not output.exists()


def test_a_budget_binds_a_single_mode_too(embedder, texts, output):
    message = error_of(
        "quantize", embedder, output, "--quantize", "int4", "--data", texts, "--max-drop", 0.01
    )
    assert "--max-drop" in message and not output.exists()


@pytest.mark.parametrize(
    "rows, named", [(None, "no such file"), ([], "empty"), (["", " "], "empty"), (["a film"], "too few")]
)
def test_a_bad_calibration_set_is_named(classifier, tmp_path, output, rows, named):
    path = tmp_path / "calibration.txt"
    if rows is not None:
        write_texts(path, rows)
    message = error_of("quantize", classifier, output, "--quantize", "int8", "--calibration-dataset", path)
    assert named in message and path.name in message and not output.exists()


def test_no_calibration_set_is_an_error_and_a_small_one_a_warning(classifier, tmp_path, output):
    assert "--calibration-dataset" in error_of("quantize", classifier, output, "--quantize", "int8")
    few = write_texts(tmp_path / "few.txt", sentences(9))
    result = textlite("quantize", classifier, output, "--quantize", "int8", "--calibration-dataset", few)
    assert "only 9 rows" in result.stderr


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--quantize", "int3"],
        ["--quantize", "auto"],
        ["--quantize", "int4", "--fallback-to-float"],
        ["--quantize", "fp16", "--outputs-type", "int8"],
        ["--quantize", "int8", "--calibration_split", "train"],
    ],
)
def test_wrong_usage(classifier, output, flags):
    textlite("quantize", classifier, output, *flags, status=2)


CORPUS = ["the film is good", "this movie was bad"]


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm"])
def test_trimming_changes_no_answer_on_the_corpus(tmp_path, output, family):
    source = export(write_checkpoint(tmp_path / "checkpoint", family), tmp_path / "float.tflite")
    result = quantize(source, output, "--trim-vocabulary", write_texts(tmp_path / "corpus.txt", CORPUS))
    assert result["vocabulary"]["tokens"] < result["vocabulary"]["tokens_before"]
    assert result["bytes"] < result["input_bytes"]
    assert json_lines("run", output, *CORPUS) == json_lines("run", source, *CORPUS)
    assert "[UNK]" not in json_lines("tokenize", output, "who are the others")[0]["tokens"]


def test_mediapipes_vocabulary_is_trimmed_too(classifier, tmp_path, output):
    quantize(classifier, output, "--trim-vocabulary", write_texts(tmp_path / "corpus.txt", CORPUS))
    for trimmed, whole in zip(
        *(mediapipe_tasks.classify(path, CORPUS) for path in (output, classifier)), strict=True
    ):
        assert trimmed == pytest.approx(whole, abs=1e-5)


@pytest.mark.parametrize("family", ["bert", "mobilebert"])
def test_a_decoder_is_trimmed_with_its_table(tmp_path, output, family):
    source = export(write_checkpoint(tmp_path / "checkpoint", family, "fill-mask"), tmp_path / "float.tflite")
    result = quantize(source, output, "--trim-vocabulary", write_texts(tmp_path / "corpus.txt", CORPUS))
    assert LiteRT(output).outputs["logits"]["shape"][-1] == result["vocabulary"]["tokens"]
    kept, whole = (
        [
            entry["label"]
            for entry in json_lines("run", path, "the film is [MASK]", "--top-k", 999)[0]["labels"]
        ]
        for path in (output, source)
    )
    assert kept == [label for label in whole if label in kept]
