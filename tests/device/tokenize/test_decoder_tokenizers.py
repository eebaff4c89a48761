"""Qwen's, Llama's and Gemma's tokenizers, beside the `tokenizers` library."""

import json
import random

import pytest
from support.chat_models import QWEN_WORDS
from support.checkpoints import edit_config, edit_json, write_checkpoint
from support.cli import json_lines, textlite
from support.small_tokenizers import CORPUS, write_files
from support.texts import assert_same_as_tokenizers, odd_texts
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

PIECES = [*" \t\r\n\u00a0\u2028", "  ", *"'sStTdDmMſaé中", "re", "LL", "Ve", *"17²٣", *".!😀\u0301"]


def shuffled_pieces(count):
    generator = random.Random(0)
    return ["".join(generator.choices(PIECES, k=generator.randint(1, 12))) for _ in range(count)]


@pytest.mark.parametrize(
    "pattern", [QWEN_WORDS, QWEN_WORDS.replace(r"|\p{N}|", r"|\p{N}{1,3}|")], ids=["qwen", "llama3"]
)
def test_the_pattern_with_a_look_ahead(tmp_path, pattern):
    # With one token for any word, the offsets show each word.
    tokenizer = Tokenizer(models.WordLevel({"[UNK]": 0}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(pattern), "isolated")
    folder = write_files(tmp_path, {"tokenizer.json": tokenizer.to_str()})
    assert_same_as_tokenizers(folder, tokenizer, shuffled_pieces(4000) + odd_texts(200), None)


def gemma_tokenizer():
    specials = ["<pad>", "<eos>", "<bos>", "<unk>"]
    learner = Tokenizer(models.BPE())
    learner.normalizer = normalizers.Replace(" ", "▁")
    learner.train_from_iterator(
        CORPUS, trainers.BpeTrainer(vocab_size=400, limit_alphabet=60, show_progress=False)
    )
    found = json.loads(learner.to_str())["model"]
    tokens = [*specials, *(f"<0x{byte:02X}>" for byte in range(256)), *sorted(found["vocab"])]
    vocabulary = {token: index for index, token in enumerate(dict.fromkeys(tokens))}
    merges = list(map(tuple, found["merges"]))
    tokenizer = Tokenizer(
        models.BPE(vocabulary, merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True)
    )
    tokenizer.add_special_tokens(specials)
    tokenizer.add_tokens(["\n\n", "▁▁"])
    tokenizer.normalizer = learner.normalizer
    tokenizer.pre_tokenizer = pre_tokenizers.Split(" ", "merged_with_previous")
    frame = [("<bos>", 2), ("<eos>", 1)]
    tokenizer.post_processor = processors.TemplateProcessing(
        "<bos> $A <eos>", "<bos> $A <eos> <bos> $B <eos>", frame
    )
    return tokenizer


@pytest.mark.parametrize("length", [None, 20])
def test_gemma_takes_a_whole_text_as_one_word(tmp_path, length):
    tokenizer = gemma_tokenizer()
    folder = write_files(tmp_path, {"tokenizer.json": tokenizer.to_str()})
    several_blocks = " ".join(random.Random(0).choices(" ".join(CORPUS).split(), k=30_000))
    assert len(several_blocks.encode()) > 1 << 17
    assert_same_as_tokenizers(folder, tokenizer, [*odd_texts(200), several_blocks], length)


@pytest.mark.parametrize(("release", "last_token"), [("4.57.0", "a"), ("5.1.0", "[SEP]")])
def test_add_eos_token_counts_in_version_4_and_a_conflict_is_told(tmp_path, release, last_token):
    checkpoint = edit_config(write_checkpoint(tmp_path / "in", "llama"), transformers_version=release)
    settings = {"tokenizer_class": "LlamaTokenizer", "bos_token": "[CLS]", "add_eos_token": False}
    edit_json(checkpoint / "tokenizer_config.json", **settings)
    assert "add_eos_token" in textlite("export", "-m", checkpoint, tmp_path / "model.tflite").stderr
    assert json_lines("tokenize", tmp_path / "model.tflite", "a")[0]["tokens"][-1] == last_token
