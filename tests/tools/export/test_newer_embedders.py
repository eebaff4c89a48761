"""Decoder-style embedders and rerankers as published, other spellings of configs, and `--dimensions`."""

import json

import numpy as np
import pytest
from support import chat_models, checkpoints
from support.chat_models import PAIRS, TEXTS, recorded
from support.checkpoint_cases import CASES, SENTENCES
from support.checkpoints import edit_config, edit_json, edit_weights, write_checkpoint
from support.cli import json_lines, textlite
from support.exports import export, refusal, run_tensors, run_texts
from support.litert import LiteRT


def embeddings(model, texts=TEXTS, *flags):
    return np.array([line["embedding"] for line in run_texts(model, texts, *flags)])


def scores(model, *flags):
    rows = "".join(json.dumps({"text": query, "pair": document}) + "\n" for query, document in PAIRS)
    lines = json_lines("run", model, "--input", "-", "--threads", 1, *flags, stdin=rows)
    assert [line.get("truncated", False) for line in lines] == [False, False, True]
    return [line["labels"][0]["score"] for line in lines]


def unit(rows):
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


@pytest.mark.parametrize("flags", [[], ["--sequence-length", 48, "--batch-size", 3]])
def test_qwen_embedder_matches_sentence_transformers(tmp_path, flags):
    model = export(chat_models.write_embedder(tmp_path / "in"), tmp_path / "model.tflite", *flags)
    np.testing.assert_allclose(embeddings(model), recorded("documents"), atol=1e-4)
    np.testing.assert_allclose(embeddings(model, TEXTS, "--prompt", "query"), recorded("queries"), atol=1e-4)


def test_qwen_reranker_as_first_released(tmp_path):
    checkpoint = chat_models.write_language_model(tmp_path / "in")
    assert "generates no text" in refusal(checkpoint)
    assert "--sequence-length" in refusal(checkpoint, "--task", "text-ranking", "--sequence-length", 100)
    model = export(checkpoint, tmp_path / "model.tflite", "--task", "text-ranking")
    np.testing.assert_allclose(scores(model), recorded("original"), atol=1e-4)

    ids = np.array([chat_models.chat_ids(*PAIRS[0])])
    feed = {"input_ids": ids, "attention_mask": 1 + 0 * ids, "token_type_ids": 0 * ids}
    assert LiteRT(model).run(feed)["probability"][0, 0] == pytest.approx(recorded("original")[0], abs=1e-4)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_reranker_with_a_chat_template_matches_sentence_transformers(tmp_path, encoding, newline):
    checkpoint = chat_models.write_cross_encoder(tmp_path / "in")
    (checkpoint / "chat_template.jinja").write_text(chat_models.TEMPLATE, encoding, newline=newline)
    model = export(checkpoint, tmp_path / "model.tflite")
    np.testing.assert_allclose(scores(model), recorded("cross-encoder"), atol=1e-4)
    np.testing.assert_allclose(scores(model, "--prompt", "Say no"), recorded("instructed"), atol=1e-4)


@pytest.mark.parametrize(
    ("template", "named"),
    [
        ("{% for message in messages %}{{ message.content }}{% endfor %}", "for message in messages"),
        (chat_models.TEMPLATE.replace("{{ query }}", "{{ query | upper }}"), "query | upper"),
        (chat_models.TEMPLATE.replace("Query: {{ query }}", ""), "another order"),
    ],
)
def test_other_chat_templates_are_refused(tmp_path, template, named):
    checkpoint = chat_models.write_cross_encoder(tmp_path / "in")
    (checkpoint / "chat_template.jinja").write_text(template)
    assert named in refusal(checkpoint)


def test_an_embedder_that_goes_through_a_chat_template_is_refused(tmp_path):
    checkpoint = chat_models.write_embedder(tmp_path / "in")
    states = {"method": "forward", "method_output_name": "last_hidden_state"}
    edit_json(checkpoint / "sentence_bert_config.json", modality_config={"text": states, "message": states})
    assert "modality_config.message" in refusal(checkpoint)


@pytest.mark.parametrize(("flags", "row"), [([], -1), (["--pooling", "cls"], 0)])
def test_a_bare_language_model_pools_its_last_token(tmp_path, flags, row):
    checkpoint = write_checkpoint(tmp_path / "in", "llama", "feature-extraction")
    edit_config(checkpoint, architectures=["LlamaForCausalLM"])
    model = export(checkpoint, tmp_path / "model.tflite", "--task", "feature-extraction", *flags)
    ids = checkpoints.token_row(21)[0][None]
    (found,) = run_tensors(
        model, [{"input_ids": ids, "attention_mask": 1 + 0 * ids, "token_type_ids": 0 * ids}]
    )
    expected = checkpoints.pytorch_outputs(CASES["llama+feature-extraction"], 0)["last_hidden_state"]
    np.testing.assert_allclose(found["embedding"][0], expected[row], atol=1e-4)
    assert "no trained classifier" in refusal(checkpoint, "--task", "text-ranking")


NOMIC_KEYS = {
    **dict.fromkeys(["hidden_size", "num_hidden_layers", "num_attention_heads", "intermediate_size"]),
    **{"n_embd": 32, "n_layer": 2, "n_head": 2, "n_inner": 64, "layer_norm_epsilon": 1e-12},
    **{
        "rotary_emb_base": 1000,
        "rotary_emb_fraction": 1.0,
        "activation_function": "swiglu",
        "prenorm": False,
    },
    "auto_map": {"AutoModel": "nomic-ai/nomic-bert-2048--modeling_hf_nomic_bert.NomicBertModel"},
}
ALIBABA_KEYS = {
    **{"model_type": "new", "position_embedding_type": "rope", "pack_qkv": True, "rope_parameters": None},
    **{"rope_theta": 20, "rope_scaling": {"type": "ntk", "factor": 8.0}},
    "auto_map": {"AutoConfig": "configuration.NewConfig", "AutoModel": "modeling.NewModel"},
}


@pytest.mark.parametrize(
    ("name", "changes"),
    [("nomic_bert+token-classification+long", NOMIC_KEYS), ("gte+token-classification+scaled", ALIBABA_KEYS)],
)
def test_the_authors_own_configs_give_the_same_model(tmp_path, name, changes):
    checkpoint = edit_config(checkpoints.write_case(tmp_path / "in", CASES[name]), **changes)
    edit_weights(
        checkpoint, lambda weights: {key.replace("gte.", "new."): value for key, value in weights.items()}
    )
    assert textlite("export", "-m", checkpoint, tmp_path / "model.tflite").stderr == ""
    ids, types = (row[None] for row in checkpoints.token_row(150))
    feed = {
        "input_ids": ids,
        "attention_mask": 1 + 0 * ids,
        "token_type_ids": types * CASES[name].takes_types,
    }
    expected = checkpoints.pytorch_outputs(CASES[name], 0)["logits"]
    np.testing.assert_allclose(
        run_tensors(tmp_path / "model.tflite", [feed])[0]["logits"][0], expected, atol=1e-4
    )


def test_remote_code_under_a_known_name_is_exported_with_a_warning(tmp_path):
    checkpoint = write_checkpoint(tmp_path / "in", "qwen3")
    edit_config(checkpoint, auto_map={"AutoModel": "modeling_qwen3.Qwen3Model"})
    assert "auto_map" in textlite("export", "-m", checkpoint, tmp_path / "model.tflite").stderr


@pytest.mark.parametrize(
    ("family", "key", "value"),
    [
        ("llama", "auto_map", {"AutoModel": "modeling.LlamaBiModel"}),
        ("llama", "rope_scaling", {"rope_type": "yarn", "factor": 4.0}),
        ("llama", "num_key_value_heads", 3),
        ("llama", "partial_rotary_factor", 0.5),
        ("qwen3", "num_experts", 8),
        ("qwen3", "model_type", "qwen3_moe"),
        ("gemma3_text", "rope_parameters", {"full_attention": {"rope_type": "longrope"}}),
        ("nomic_bert", "moe_every_n_layers", 2),
        ("nomic_bert", "prenorm", True),
        ("nomic_bert", "rotary_emb_fraction", 0.5),
        ("gte", "logn_attention_scale", True),
        ("gte", "position_embedding_type", "absolute"),
    ],
)
def test_variants_are_refused_by_their_key(tmp_path, family, key, value):
    assert key in refusal(edit_config(write_checkpoint(tmp_path / "in", family), **{key: value}))


@pytest.mark.parametrize(
    ("name", "output"), [("dense", "model.tflite"), ("mean", "model.tflite"), ("normalized", "out")]
)
def test_dimensions_keep_a_prefix_and_its_length(tmp_path, name, output):
    checkpoint = checkpoints.write_sentence_model(tmp_path / "in", name)
    model = export(checkpoint, tmp_path / output, "--dimensions", 10)
    prefix = checkpoints.pytorch_embeddings(name)[:, :10]
    np.testing.assert_allclose(
        embeddings(model, SENTENCES), prefix if name == "mean" else unit(prefix), atol=1e-4
    )


def test_dimensions_need_an_embedding_that_has_them(tmp_path):
    assert "only 32 values" in refusal(checkpoints.write_sentence_model(tmp_path / "a"), "--dimensions", 33)
    assert "for embedders" in refusal(write_checkpoint(tmp_path / "b"), "--dimensions", 2)
