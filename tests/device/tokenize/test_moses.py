"""XLM and FlauBERT, beside sacremoses."""

import json
import random

import pytest
from sacremoses import MosesTokenizer
from support.data import shared
from support.moses import word_finder
from support.small_tokenizers import write_files
from support.texts import MARKS, assert_same_ids, many_languages, odd_texts, tokenize
from tokenizers import models


def without_specials(texts):
    return [text for text in texts if not any(mark in text for mark in ("s>", "<unk>", "<special"))]


def punctuation_soup(count):
    generator = random.Random(5)
    parts = [*MARKS[:60], *"....,,,'''\"\"\"    \xa0\xa0aAsé19", "Mr", "No", "nº", "ºC", "cm"]
    return ["".join(generator.choices(parts, k=generator.randint(1, 9))) for _ in range(count)]


@pytest.mark.parametrize(
    ("language", "lower", "settings"),
    [
        ("en", True, {"tokenizer_class": "XLMTokenizer"}),
        ("en", False, {"tokenizer_class": "XLMTokenizer", "do_lowercase_and_remove_accent": False}),
        ("fr", False, {"tokenizer_class": "FlaubertTokenizer"}),
        ("fr", True, {"tokenizer_class": "FlaubertTokenizer", "do_lowercase": True}),
    ],
)
def test_words(tmp_path, language, lower, settings):
    abbreviations = [
        f"{entry.split()[0]}. {after}"
        for entry in MosesTokenizer(language).NONBREAKING_PREFIXES
        for after in "A1"
    ]
    texts = without_specials(odd_texts(400) + punctuation_soup(1500)) + abbreviations
    expected = list(map(word_finder(language, lower), texts))
    characters = sorted({c for words in expected for word in words for c in word})
    tokens = ["<s>", "</s>", "<pad>", "<unk>", *characters, *(c + "</w>" for c in characters)]
    vocabulary = {token: index for index, token in enumerate(tokens)}
    write_files(tmp_path, {"vocab.json": vocabulary, "merges.txt": "", "tokenizer_config.json": settings})
    for text, line, words in zip(texts, tokenize(tmp_path, texts), expected, strict=True):
        assert "".join(line["tokens"][1:-1]).split("</w>")[:-1] == words, ascii(text)


@pytest.mark.models
@pytest.mark.unsanitized
def test_flaubert():
    folder = shared("data/tokenizers/flaubert")
    ids = json.loads((folder / "vocab.json").read_text())
    merges = [tuple(line.split()[:2]) for line in (folder / "merges.txt").read_text().splitlines()]
    merges = [merge for merge in merges if merge[0] != "#version:"]
    texts = without_specials(odd_texts(300)) + many_languages()
    sentences = list(map(word_finder("fr"), texts))

    # The merges pass through symbols that have no id, and that end up unknown.
    characters = {c + end for words in sentences for word in words for c in word for end in ("", "</w>")}
    symbols = characters | {symbol for merge in merges for symbol in (*merge, "".join(merge))}
    bpe = models.BPE(
        {symbol: index for index, symbol in enumerate(symbols)}, merges, end_of_word_suffix="</w>"
    )
    expected = [
        [
            ids["<s>"],
            *(ids.get(token.value, ids["<unk>"]) for word in words for token in bpe.tokenize(word)),
            ids["</s>"],
        ]
        for words in sentences
    ]
    assert_same_ids(tokenize(folder, texts), expected, texts)


def test_offsets_point_at_the_users_text(tmp_path):
    text = "« L’homme » (très  grand)…"
    words = word_finder("fr")(text)
    tokens, merges = ["<s>", "</s>", "<pad>", "<unk>"], []
    for word in words:
        symbols = [*word[:-1], word[-1] + "</w>"]
        merges += [f"{''.join(symbols[:end])} {symbols[end]}" for end in range(1, len(word))]
        tokens.append("".join(symbols))
    files = {"vocab.json": {token: index for index, token in enumerate(dict.fromkeys(tokens))}}
    files |= {"merges.txt": "\n".join(merges), "config.json": {"model_type": "flaubert"}}
    (line,) = tokenize(write_files(tmp_path, files), [text])
    covered = [text[begin:end] for begin, end in line["offsets"][1:-1]]
    assert covered == ["«", "L’", "homme", "»", "(", "très", "grand", ")", "…"]
