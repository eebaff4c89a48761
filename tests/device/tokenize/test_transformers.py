"""Tokenizers that transformers builds in code from vocabulary files, beside transformers itself."""

import json
import shutil

import pytest
from support.data import hub_checkpoint, shared
from support.small_tokenizers import write_files
from support.texts import assert_same_as_tokenizers, assert_same_ids, many_languages, odd_texts, tokenize

pytestmark = pytest.mark.models

CASES = [
    ("mobilebert", {}),
    ("albert", {}),
    ("albert", {"do_lower_case": False, "keep_accents": True}),
    ("bigbird", {"tokenizer_class": "BigBirdTokenizer"}),
    ("camembert", {}),
    ("deberta-v1", {}),
    ("deberta-v3", {}),
    ("deberta-v3", {"do_lower_case": True, "split_by_punct": True}),
]


def copy_with_settings(tmp_path, name, settings):
    folder = shutil.copytree(shared(f"data/tokenizers/{name}"), tmp_path / name)
    file = folder / "tokenizer_config.json"
    write_files(folder, {file.name: (json.loads(file.read_text()) if file.exists() else {}) | settings})
    return as_saved_by_this_release(folder)


def as_saved_by_this_release(folder):
    import transformers

    file = folder / "config.json"
    config = json.loads(file.read_text()) if file.exists() else {"model_type": "big_bird"}
    return write_files(folder, {file.name: config | {"transformers_version": transformers.__version__}})


def load(folder):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(folder)


@pytest.mark.parametrize(("name", "settings"), CASES)
def test_ids_and_offsets(tmp_path, name, settings):
    folder = copy_with_settings(tmp_path, name, settings)
    assert_same_as_tokenizers(folder, load(folder).backend_tokenizer, odd_texts(1000) + many_languages()[::8])


def test_xlm_roberta_from_its_sentencepiece_file(tmp_path):
    source = hub_checkpoint("FacebookAI/xlm-roberta-base", weights=False)
    folder = write_files(
        tmp_path, {name: (source / name).read_bytes() for name in ["config.json", "sentencepiece.bpe.model"]}
    )
    as_saved_by_this_release(folder)
    texts = odd_texts(1000) + many_languages()[::8]
    assert_same_as_tokenizers(
        folder, load(folder).backend_tokenizer, list(zip(texts, reversed(texts), strict=True))
    )


@pytest.mark.parametrize(
    "settings",
    [{}, {"do_lowercase": True}, {"tokenizer_class": "XLMTokenizer"}],
)
def test_moses_families(tmp_path, settings):
    folder = copy_with_settings(tmp_path, "flaubert", settings)
    reference = load(folder)
    texts = odd_texts(1000) + many_languages()[::8]
    assert_same_ids(tokenize(folder, texts), reference(texts)["input_ids"], texts)
    (line,) = tokenize(folder, [("Qui est là ?", "C'est moi.")])
    expected = reference("Qui est là ?", "C'est moi.")
    assert line["ids"] == expected["input_ids"]
    assert line["type_ids"] == expected.get("token_type_ids", [0] * len(line["ids"]))
