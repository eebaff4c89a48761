"""A text of several blocks gets the tokens that `tokenizers` gives for the whole."""

import json
import random

import pytest
from support.checkpoints import SPECIAL_TOKENS, WORDS, tokenizer_json
from support.cli import json_lines
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

PIECES = [*WORDS.split(), "Zoë", "e\u0301", "😀", "電影", ",", "1234567", "\n", "  ", "[MASK]"]


def prose(words, seed=0):
    return " ".join(random.Random(seed).choices(PIECES, k=words))


def trained(kind):
    if kind == "WordPiece":
        return Tokenizer.from_str(tokenizer_json())
    settings = {"vocab_size": 90, "special_tokens": list(SPECIAL_TOKENS.values()), "show_progress": False}
    if kind == "BPE":
        tokenizer, trainer = Tokenizer(models.BPE()), trainers.BpeTrainer(**settings)
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel()
    else:
        tokenizer, trainer = (
            Tokenizer(models.Unigram()),
            trainers.UnigramTrainer(unk_token="[UNK]", **settings),
        )
        tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.NFKC(), pre_tokenizers.Metaspace()
    # Merges within a run of one letter depend on where the run starts.
    tokenizer.train_from_iterator([prose(50, seed) + " " + "l" * 16 for seed in range(20)], trainer)
    return tokenizer


@pytest.mark.parametrize(
    ("kind", "middle", "length"),
    [
        *((kind, "", 1 << 20) for kind in ["WordPiece", "BPE", "Unigram"]),
        ("WordPiece", "a", 64),
        ("WordPiece", " ", 64),
        ("BPE", "the", 64),
        ("Unigram", "Ж", 64),
        ("BPE", "l", 1 << 20),
    ],
)
def test_blocks_leave_no_seam(tmp_path, kind, middle, length):
    tokenizer = trained(kind)
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    config = {"tokenizer_class": "PreTrainedTokenizerFast", **SPECIAL_TOKENS}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    text = f"the {middle * 300_000} {prose(100 if middle else 65_000)} film"
    (line,) = json_lines(
        "tokenize", tmp_path, "--input", "-", "--sequence-length", length, stdin=json.dumps({"text": text})
    )
    tokenizer.enable_truncation(length)
    expected = tokenizer.encode(text)
    assert line["ids"] == expected.ids
    assert [tuple(span) for span in line["offsets"]] == expected.offsets
    assert line.get("truncated", False) == (length == 64)
