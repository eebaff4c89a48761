"""Adapters that PEFT saved, against PEFT's own outputs."""

import json

import numpy as np
import pytest
from support import library_cases as cases
from support.checkpoint_cases import NORMALIZE, pooling
from support.checkpoints import edit_config, edit_json, edit_weights, write_checkpoint, write_modules
from support.cli import json_lines, scores_by_label, textlite
from support.exports import export, refusal, run_tensors
from support.hub import put_in_cache

TENSORS = "adapter_model.safetensors"
QUERY = "base_model.model.bert.encoder.layer.0.attention.self.query"


@pytest.fixture(autouse=True)
def place(tmp_path, monkeypatch):
    """Adapters name their base relative to the working folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


def write(tmp_path, name="plain", base="base"):
    cases.write_base(tmp_path / base, name)
    return cases.write_adapter(tmp_path / "adapter", name)


def check_outputs(adapter, name, *flags):
    expected = cases.library_answer("lora", name)
    model = export(adapter, adapter.parent / "folder", *flags)
    ids = np.array([expected["ids"]])
    feed = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
    if cases.ADAPTER_CASES[name].family == "bert":
        feed["token_type_ids"] = np.zeros_like(ids)
    found = run_tensors(model, [feed])[0]
    assert found.keys() == expected["outputs"].keys()
    for key, values in expected["outputs"].items():
        np.testing.assert_allclose(found[key], values, atol=1e-4)
    return model


def labels_of(adapter, *flags):
    model = export(adapter, adapter.parent / "model.tflite", *flags)
    return scores_by_label(json_lines("run", model, "a good film")[0])


@pytest.mark.parametrize("name", [name for name in cases.ADAPTER_CASES if name != "tied-table"])
def test_the_merged_model_matches_peft(name, tmp_path):
    check_outputs(write(tmp_path, name), name)


def test_an_adapter_beside_its_base_is_merged(tmp_path):
    check_outputs(write(tmp_path, base="adapter"), "plain")


def test_the_base_flag_wins(tmp_path):
    adapter = write(tmp_path, base="moved")
    edit_weights(
        cases.write_base(adapter, "plain"), lambda weights: {name: -value for name, value in weights.items()}
    )
    check_outputs(adapter, "plain", "--base", tmp_path / "moved")


def test_the_base_may_be_on_the_hub(tmp_path):
    adapter = write(tmp_path, base="moved")
    put_in_cache(tmp_path / "cache", "owner/bert", tmp_path / "moved")
    edit_json(adapter / "adapter_config.json", base_model_name_or_path="owner/bert")
    check_outputs(adapter, "plain", "--cache-dir", tmp_path / "cache")


@pytest.mark.parametrize("base", [None, "/home/author/bert", "./bert"])
def test_a_base_that_is_not_there_asks_for_the_flag(base, tmp_path):
    adapter = write(tmp_path)
    edit_json(adapter / "adapter_config.json", base_model_name_or_path=base)
    message = refusal(adapter)
    assert "LoRA adapter" in message and "--base" in message


def test_the_wrong_base_is_refused(tmp_path):
    other = write_checkpoint(tmp_path / "other", "distilbert")
    assert "which its base model lacks" in refusal(write(tmp_path), "--base", other)
    narrow = write_checkpoint(tmp_path / "narrow", task="token-classification", switch="odd-sizes")
    assert "does not fit its base" in refusal(write(tmp_path), "--base", narrow)
    assert "an adapter too" in refusal(write(tmp_path), "--base", cases.write_adapter(other, "plain"))


def test_the_bases_own_config_is_not_written_over(tmp_path):
    adapter = write(tmp_path)
    before = (tmp_path / "base" / "config.json").read_bytes()
    assert "written over" in textlite("export", "-m", adapter, tmp_path / "base", status=2).stderr
    assert (tmp_path / "base" / "config.json").read_bytes() == before


def test_the_base_flag_needs_an_adapter(tmp_path):
    assert "adapter_config.json" in refusal(write_checkpoint(tmp_path / "model"), "--base", "base")


def test_labels_come_from_the_flag_or_a_config_or_are_counted(tmp_path):
    adapter = write(tmp_path, "on-a-classifier")  # the base has three labels, and the adapter four
    counted = labels_of(adapter)
    assert sorted(counted) == [f"LABEL_{index}" for index in range(4)]
    named = {name: counted[f"LABEL_{index}"] for index, name in enumerate(["z", "é", "x y", "w"])}

    (tmp_path / "labels.txt").write_bytes("\ufeffz\r\né \r\nx y\r\nw\r\n\r\n".encode())
    assert labels_of(adapter, "--labels", tmp_path / "labels.txt") == named
    (tmp_path / "labels.json").write_text(json.dumps(dict(enumerate(named))))
    assert labels_of(adapter, "--labels", tmp_path / "labels.json") == named
    folder = export(adapter, tmp_path / "folder", "--labels", tmp_path / "labels.txt").parent
    assert list(json.loads((folder / "config.json").read_text())["id2label"].values()) == list(named)

    (adapter / "config.json").write_bytes((tmp_path / "base" / "config.json").read_bytes())
    edit_config(adapter, architectures=["BertForMaskedLM"], id2label=dict(enumerate(named)))
    assert labels_of(adapter) == named


@pytest.mark.parametrize(
    ("text", "part"), [("a\nb\n", "4 outputs"), ("a\nb\nc\na\n", "twice"), ("\n", "empty")]
)
def test_labels_must_fit_the_head(text, part, tmp_path):
    (tmp_path / "labels.txt").write_text(text)
    assert part in refusal(write(tmp_path), "--labels", tmp_path / "labels.txt")


@pytest.mark.parametrize("holder", ["adapter", "base"])
def test_an_embedders_modules_follow_the_merged_encoder(holder, tmp_path):
    adapter = write(tmp_path, "features")
    write_modules(tmp_path / holder, [pooling("cls"), NORMALIZE], {})
    expected = cases.library_answer("lora", "features")
    ids = np.array([expected["ids"]])
    feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    first = np.array(expected["outputs"]["last_hidden_state"])[:, 0]
    found = run_tensors(export(adapter, tmp_path / "model.tflite"), [feed])[0]["embedding"]
    np.testing.assert_allclose(found, first / np.linalg.norm(first), atol=1e-5)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("peft_type", "IA3"),
        ("task_type", "CAUSAL_LM"),
        ("init_lora_weights", "pissa_niter_4"),
        ("layer_replication", [[0, 2], [1, 2]]),
        ("trainable_token_indices", [5]),
        ("use_qalora", True),
        ("alpha_pattern", {"(?<=a)query": 1}),
        ("an_option_to_come", 1),
    ],
)
def test_what_is_not_implemented_is_refused_by_name(key, value, tmp_path):
    adapter = write(tmp_path)
    edit_json(adapter / "adapter_config.json", **{key: value})
    assert key in refusal(adapter)


@pytest.mark.parametrize(
    "name", [f"{QUERY}.lora_E", f"{QUERY}.lora_magnitude_vector", "base_model.model.crf.weight"]
)
def test_a_tensor_that_nothing_uses_is_named(name, tmp_path):
    adapter = edit_weights(
        write(tmp_path), lambda weights: weights | {name: np.ones(32, np.float32)}, TENSORS
    )
    assert name.removeprefix("base_model.model.") in refusal(adapter)


def test_a_pooler_that_neither_file_holds_is_named(tmp_path):
    base = write_checkpoint(tmp_path / "masks", task="fill-mask")
    assert "pooler.dense.weight is missing" in refusal(write(tmp_path), "--base", base)


def test_an_adapted_table_under_a_tied_head_is_refused(tmp_path):
    assert "tied to the word table" in refusal(write(tmp_path, "tied-table"))
