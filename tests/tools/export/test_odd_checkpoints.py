"""Checkpoints as people really saved them, and the refusal of those that cannot be exported."""

import resource

import numpy as np
import pytest
from support import checkpoints
from support.checkpoints import edit_config, edit_weights
from support.cli import error_of, json_lines, textlite
from support.exports import export, refusal

WORDS = "bert.embeddings.word_embeddings.weight"
DECODER = "cls.predictions.decoder.weight"


def renamed(old, new):
    return lambda weights: {name.replace(old, new): value for name, value in weights.items()}


@pytest.fixture
def bert(tmp_path):
    return checkpoints.write_checkpoint(tmp_path / "checkpoint")


@pytest.mark.parametrize(
    "edit",
    [
        renamed("LayerNorm.weight", "LayerNorm.gamma"),
        renamed("LayerNorm.bias", "LayerNorm.beta"),
        renamed("bert.", ""),
        renamed(WORDS, DECODER),
        renamed("cls.predictions.bias", "cls.predictions.decoder.bias"),
        lambda weights: (
            weights | {DECODER: weights[WORDS].copy(), "bert.embeddings.position_ids": np.arange(160)}
        ),
    ],
)
def test_other_spellings_of_the_weights_give_the_same_model(edit, tmp_path):
    checkpoint = checkpoints.write_checkpoint(tmp_path / "checkpoint", "bert", "fill-mask")
    usual = export(checkpoint, tmp_path / "usual.tflite")
    other = export(edit_weights(checkpoint, edit), tmp_path / "other.tflite")
    assert json_lines("run", other, "a [MASK] film") == json_lines("run", usual, "a [MASK] film")
    assert abs(other.stat().st_size - usual.stat().st_size) < 100


@pytest.mark.parametrize(
    ("task", "architectures", "chosen"),
    [
        ("fill-mask", None, "fill-mask"),
        ("fill-mask", ["BertForPreTraining"], "fill-mask"),
        ("fill-mask", ["BertModel"], "feature-extraction"),
        ("question-answering", None, "question-answering"),
        ("feature-extraction", None, "feature-extraction"),
    ],
)
def test_the_weights_tell_the_task_where_the_config_does_not(task, architectures, chosen, tmp_path):
    checkpoint = edit_config(
        checkpoints.write_checkpoint(tmp_path / "checkpoint", "bert", task), architectures=architectures
    )
    assert json_lines("export", "-m", checkpoint, tmp_path / "model.tflite")[0]["task"] == chosen


def test_an_ambiguous_head_needs_the_task_flag(bert, tmp_path):
    assert "--task" in refusal(edit_config(bert, architectures=None))
    export(bert, tmp_path / "model.tflite", "--task", "text-classification")


def test_any_checkpoint_extracts_features(bert, tmp_path):
    model = export(bert, tmp_path / "model.tflite", "--task", "feature-extraction")
    assert len(json_lines("run", model, "a film")[0]["embedding"]) == 32


@pytest.mark.parametrize(
    "task", ["token-classification", "question-answering", "fill-mask", "multiple-choice"]
)
def test_a_task_without_a_trained_head_names_the_others(bert, task):
    message = refusal(bert, "--task", task)
    assert f"no trained head for {task}" in message
    assert "text-classification, feature-extraction" in message


@pytest.mark.parametrize(
    ("family", "key", "value"),
    [
        ("bert", "model_type", "gpt2"),
        ("bert", "architectures", ["BertLMHeadModel"]),
        ("roberta", "architectures", ["RobertaForCausalLM"]),
        ("bert", "is_decoder", True),
        ("bert", "add_cross_attention", True),
        ("bert", "auto_map", {"AutoModel": "modeling_mine.MyModel"}),
        ("bert", "position_embedding_type", "relative_key"),
        ("xlm-roberta", "position_embedding_type", "rotary"),
        ("bert", "pruned_heads", {"0": [1]}),
        ("bert", "quantization_config", {"load_in_8bit": True}),
        ("bert", "hidden_act", "mish"),
        ("bert", "problem_type", "ranking"),
        ("bert", "hidden_size", "wide"),
        ("bert", "num_hidden_layers", 1000000),
        ("bert", "num_attention_heads", 0),
        ("bert", "num_attention_heads", 64),
        ("convbert", "conv_kernel_size", 4),
        ("mobilebert", "normalization_type", "batch_norm"),
        ("xlm", "causal", True),
        ("xlm", "asm", True),
        ("xlm", "summary_type", "attn"),
        ("xlm", "architectures", ["XLMForQuestionAnswering"]),
        ("deberta", "talking_head", True),
        ("deberta-v2", "pos_att_type", "c2p|p2p"),
        ("big_bird", "attention_type", "simulated_sparse"),
        ("modernbert", "rope_scaling", {"rope_type": "yarn"}),
        ("modernbert", "rope_parameters", {"full_attention": {"rope_type": "yarn"}}),
        ("modernbert", "rope_parameters", {"full_attention": {"type": "yarn"}}),
        ("modernbert", "rope_parameters", {"full_attention": {"partial_rotary_factor": 0.5}}),
        ("modernbert", "rope_parameters", {"rope_theta": 500}),
        ("modernbert", "partial_rotary_factor", 0.5),
        ("modernbert", "head_dim", 8),
        ("bert", "per_layer_config", {"1": {"hidden_act": "relu"}}),
        ("bert", "architectures", ["BertForNextSentencePrediction"]),
        ("bert", "sbert_ce_default_activation_function", "torch.nn.modules.activation.Tanh"),
        ("modernbert", "classifier_pooling", "max"),
        ("resnet", "layer_type", "preactivation"),
    ],
)
def test_what_is_not_implemented_is_refused_by_name(family, key, value, tmp_path):
    task = "image-classification" if family == "resnet" else "text-classification"
    checkpoint = checkpoints.write_checkpoint(tmp_path / "checkpoint", family, task)
    assert key in refusal(edit_config(checkpoint, **{key: value}))


@pytest.mark.parametrize(
    "name", ["bert.encoder.layer.1.output.dense.bias", "bert.pooler.dense.weight", WORDS]
)
def test_a_missing_weight_is_named(bert, name):
    edit_weights(bert, lambda weights: {key: value for key, value in weights.items() if key != name})
    assert f"{name.removeprefix('bert.')} is missing" in refusal(bert)


def test_a_misshapen_weight_is_named_with_both_shapes(bert):
    name = "bert.encoder.layer.0.intermediate.dense.weight"
    message = refusal(edit_weights(bert, lambda weights: weights | {name: weights[name].T.copy()}))
    assert all(part in message for part in [name.removeprefix("bert."), "[32, 64]", "[64, 32]"])


def test_labels_must_fit_the_head(bert):
    assert "id2label" in refusal(edit_config(bert, id2label={"0": "no", "1": "yes"}))


def test_weights_that_are_not_numbers_fail_the_check(bert):
    edit_weights(bert, lambda weights: weights | {"classifier.bias": np.full(3, np.nan, np.float32)})
    assert "NaN" in refusal(bert)


def test_a_failed_check_leaves_no_file(bert):
    assert "--atol" in refusal(bert, "--quantize", "int8-dynamic", "--atol", "1e-9")


def test_a_failed_export_leaves_the_old_output(bert, tmp_path):
    for output in [tmp_path / "model.tflite", tmp_path / "folder"]:
        model = export(bert, output)
        before = model.read_bytes()
        error_of("export", "-m", bert, "--quantize", "int8-dynamic", "--atol", "1e-9", output)
        assert model.read_bytes() == before


def test_a_full_disk_leaves_nothing(bert):
    message = refusal(bert, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)))
    assert "disk space" in message


@pytest.mark.parametrize(
    ("flags", "part"),
    [
        (["--sequence-length", 161], "at most 160"),
        (["--sequence-length", 2], "--sequence-length 3"),
        (["--pad_token_id", 96], "end at 95"),
    ],
)
def test_shapes_that_the_model_cannot_take_are_refused(bert, flags, part):
    assert part in refusal(bert, *flags)


def test_an_output_in_the_wrong_place_is_refused(bert, tmp_path):
    assert "not a folder" in error_of("export", "-m", bert, bert / "config.json")
    assert "folder that exists" in error_of("export", "-m", bert, tmp_path / "absent" / "model.tflite")


@pytest.mark.parametrize(
    ("flags", "part"),
    [
        (["--trust-remote-code"], "never runs"),
        (["--task", "text-generation"], "fill-mask"),
        (["--audio_sequence_length", 9], "audio"),
    ],
)
def test_optimum_flags_that_cannot_apply_say_what_to_do(bert, flags, part, tmp_path):
    assert part in textlite("export", "-m", bert, *flags, tmp_path / "folder", status=2).stderr
