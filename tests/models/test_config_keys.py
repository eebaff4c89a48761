"""Each config key that transformers reads is read by the exporter too, or cannot change an answer."""

import re
from pathlib import Path

import pytest
from support.checkpoint_cases import FAMILIES
from support.cli import ROOT

pytestmark = pytest.mark.models

HARMLESS = {
    "training": r".*dropout.*|layerdrop|initializer_.*|embed_init_std|sparse_pred.*",
    "speed and what is returned": (
        r"_attn_implementation|deterministic_flash_attn|chunk_size_feed_forward|use_cache|output_.*|return_dict"
    ),
    "only in Gemma's model for pictures, or never applied": (
        r"(text|vision)_config|get_text_config|mm_tokens_per_image|image_token_id|attn_logit_softcapping"
    ),
    "the weights show it": (
        r"pooler_hidden_size|true_hidden_size|summary_proj_to_labels|relative_attention_num_buckets|sinusoidal_.*"
    ),
    "only in heads that are refused": r"asm_.*|(start|end)_n_top",
    "only with language ids, for generation, or without an attention mask": (
        r"n_langs|use_lang_emb|lang_id|id2lang|lang2id|mask_token_id|eos_index|pad_index"
    ),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_each_key_is_accounted_for(family):
    name = family.replace("-", "_").removesuffix("_text")
    import transformers

    models = Path(transformers.__file__).with_name("models")
    source = (models / name / f"modeling_{name}.py").read_text()
    keys = set(re.findall(r'config(?:\.|, ")([a-z_0-9]+)', source))
    ours = "".join(path.read_text() for path in (ROOT / "src" / "tools" / "export").rglob("*.*"))
    harmless = re.compile("|".join(HARMLESS.values()))
    assert len(keys) > 5
    assert {key for key in keys if f'"{key}"' not in ours and not harmless.fullmatch(key)} == set()
