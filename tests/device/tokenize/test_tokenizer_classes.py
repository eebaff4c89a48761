"""Each tokenizer class gives the ids and token types of the release of transformers that saved it."""

import functools
import json

import pytest
from support.data import FIXTURES
from support.small_tokenizers import write_files
from support.texts import tokenize
from support.tokenizer_cases import PAIRS, RELEASES, TOKENIZER_CASES, TokenizerCase


@functools.cache
def recorded(release):
    return json.loads((FIXTURES / f"tokenizers_of_transformers_{release}.json").read_text())


def encoded(folder):
    return [{"ids": line["ids"], "type_ids": line["type_ids"]} for line in tokenize(folder, PAIRS)]


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("case", TOKENIZER_CASES, ids=lambda case: case.name)
def test_ids_and_types(tmp_path, case, release):
    assert encoded(case.write(tmp_path, release)) == recorded(release)[case.name]


@pytest.mark.parametrize(
    ("files", "release"),
    [
        ({"config.json": {"model_type": "albert"}, "tokenizer_config.json": {}}, 4),
        ({"config.json": {"model_type": "albert"}}, 5),
        ({"adapter_config.json": {}}, 4),
        ({"adapter_config.json": {}, "tokenizer_config.json": {"backend": "tokenizers"}}, 5),
    ],
    ids=["older than both keys", "made by hand", "adapter from 4", "adapter from 5 on a base from 4"],
)
def test_which_release_saved_it(tmp_path, files, release):
    case = TokenizerCase("AlbertTokenizer", "files")
    assert recorded(4)[case.name] != recorded(5)[case.name]
    assert encoded(write_files(case.write(tmp_path, 4), files)) == recorded(release)[case.name]


@pytest.mark.parametrize("key", ["tokenizer_args", "processor_kwargs"])
def test_sentence_transformers_arguments_beat_the_saved_settings(tmp_path, key):
    TokenizerCase("BertTokenizer", "json", {"do_lower_case": True}).write(tmp_path, 5)
    write_files(tmp_path, {"sentence_bert_config.json": {key: {"do_lower_case": False}}})
    assert (
        encoded(tmp_path)
        == recorded(5)[TokenizerCase("BertTokenizer", "json", {"do_lower_case": False}).name]
    )
