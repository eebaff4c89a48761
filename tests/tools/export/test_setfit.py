"""Heads that SetFit saved, against SetFit's own answers."""

import pickle
import shutil

import numpy as np
import pytest
from support import library_cases as cases
from support.checkpoint_cases import dense, pooling
from support.checkpoints import edit_json, write_modules
from support.cli import error_of, json_lines, scores_by_label
from support.exports import export, refusal, run_texts
from support.hub import COMMIT, put_in_cache
from support.library_cases import NAMES, TEXTS

# By column, where they are not the columns' numbers.
LABELS = {
    **dict.fromkeys(["three", "one-vs-rest", "multi-output", "torch"], NAMES),
    **dict.fromkeys(["strings", "objects"], sorted(NAMES)),
    "gaps": ["b", "d", "e"],
}


def check_scores(model, name, labels=None, tolerance=2e-5):
    expected = np.array(cases.library_answer("setfit", name)["scores"])
    labels = labels or LABELS.get(name) or [str(index) for index in range(expected.shape[1])]
    lines = run_texts(model, TEXTS, "--top-k", len(labels))
    found = [[scores_by_label(line)[label] for label in labels] for line in lines]
    np.testing.assert_allclose(found, expected, atol=tolerance)
    return lines


@pytest.mark.parametrize("name", cases.SETFIT_CASES)
def test_scores_and_labels_match_setfit(name, tmp_path):
    checkpoint = cases.write_setfit(tmp_path / "checkpoint", name)
    predictions = cases.library_answer("setfit", name)["predictions"]
    for output in ["model.tflite", "folder"]:
        lines = check_scores(export(checkpoint, tmp_path / output), name)
        if np.ndim(predictions) == 1:
            assert [line["labels"][0]["label"] for line in lines] == list(map(str, predictions))


@pytest.mark.parametrize("name", ["two", "one-of-three", "constant"])
def test_a_head_survives_quantization(name, tmp_path):
    checkpoint = cases.write_setfit(tmp_path / "checkpoint", name)
    check_scores(export(checkpoint, tmp_path / "model.tflite", "--quantize", "fp16"), name, tolerance=0.01)


def test_an_old_folder_has_no_config_and_takes_the_labels_flag(tmp_path):
    checkpoint = cases.write_setfit(tmp_path / "checkpoint", "gaps")
    (checkpoint / "config_setfit.json").unlink()
    check_scores(export(checkpoint, tmp_path / "model.tflite"), "gaps", ["1", "3", "4"])
    (tmp_path / "labels.txt").write_text("z\ny\nx\n")
    named = export(checkpoint, tmp_path / "model.tflite", "--labels", tmp_path / "labels.txt")
    check_scores(named, "gaps", ["z", "y", "x"])


def test_the_task_flag_exports_the_body_alone(tmp_path):
    checkpoint = cases.write_setfit(tmp_path / "checkpoint", "chain")
    body = export(cases.write_setfit_body(tmp_path / "body"), tmp_path / "body.tflite")
    model = export(checkpoint, tmp_path / "model.tflite", "--task", "feature-extraction")
    assert model.read_bytes() == body.read_bytes()


def test_the_task_is_classification(tmp_path):
    checkpoint = cases.write_setfit(tmp_path / "checkpoint", "three")
    assert (
        json_lines("export", "-m", checkpoint, tmp_path / "model.tflite")[0]["task"] == "text-classification"
    )


def test_offline_only_the_model_card_tells_that_an_uncached_head_is_absent(tmp_path):
    body = cases.write_setfit_body(tmp_path / "body")
    (body / "README.md").write_text("---\nlibrary_name: sentence-transformers\n---\n")
    put_in_cache(tmp_path / "cache", "owner/model", body)
    cached = tmp_path / "cache" / "models--owner--model"
    shutil.rmtree(cached / "trees")
    (cached / ".no_exist" / COMMIT).mkdir(parents=True)
    for name in ["adapter_config.json", "added_tokens.json", "special_tokens_map.json", "vocab.txt"]:
        (cached / ".no_exist" / COMMIT / name).touch()
    command = ["export", "-m", "owner/model", "--cache-dir", tmp_path / "cache", tmp_path / "model.tflite"]
    offline = {"HF_HUB_OFFLINE": "1"}
    assert json_lines(*command, env=offline)[0]["task"] == "feature-extraction"

    card = cached / "snapshots" / COMMIT / "README.md"
    card.write_text("---\nlibrary_name: setfit\n---\n")
    assert "model_head.pkl" in error_of(*command, env=offline)
    card.unlink()
    assert "model_head.pkl" in error_of(*command, env=offline)


def test_a_classifier_chain_is_refused_by_name(tmp_path):
    assert "ClassifierChain" in refusal(cases.write_setfit(tmp_path / "checkpoint", "chain"))


class Printer:
    def __reduce__(self):
        return print, ("this was executed",)


def test_another_pickle_is_named_and_not_run(tmp_path):
    checkpoint = cases.write_setfit(tmp_path / "checkpoint", "three")
    (checkpoint / "model_head.pkl").write_bytes(pickle.dumps(Printer()))
    assert "its head is a builtins.print" in refusal(checkpoint)


@pytest.mark.parametrize("name", ["three", "objects", "torch"])
@pytest.mark.parametrize("share", [0, 0.5, 0.8, 0.999])
def test_a_cut_head_is_named(name, share, tmp_path):
    head = cases.write_setfit(tmp_path / "checkpoint", name) / "model_head.pkl"
    head.write_bytes(head.read_bytes()[: int(share * head.stat().st_size)])
    assert "model_head.pkl: its pickle is cut" in refusal(head.parent)


def test_a_head_of_another_width_is_refused(tmp_path):
    checkpoint = cases.write_setfit(tmp_path / "checkpoint", "three")
    assert "takes 32 values" in refusal(write_modules(checkpoint, [pooling("mean"), dense(32, 8)], {}))


@pytest.mark.parametrize(("key", "value"), [("labels", ["one", "two"]), ("span_context", 3)])
def test_a_config_that_does_not_fit_is_refused_by_name(key, value, tmp_path):
    checkpoint = cases.write_setfit(tmp_path / "checkpoint", "three")
    edit_json(checkpoint / "config_setfit.json", **{key: value})
    assert key in refusal(checkpoint)
