"""Every step that a tokenizer.json may have, beside the `tokenizers` library."""

import functools
import json
import random

import pytest
from support.cli import json_lines, textlite
from support.small_tokenizers import CORPUS, parse_sentencepiece, train_sentencepiece, write_files
from support.texts import assert_same_as_tokenizers, every_character, odd_texts, tokenize
from tokenizers import AddedToken, Regex, Tokenizer, models, processors, trainers
from tokenizers import normalizers as N
from tokenizers import pre_tokenizers as P

SPECIALS = ["[UNK]", "[CLS]", "[SEP]", "<s>", "</s>", AddedToken("<mask>", lstrip=True, special=True)]
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
BERT_FRAME = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
TEXTS = odd_texts(400)


def trained(make_model, normalizer=None, splitter=None, frame=BERT_FRAME, **options):
    """`make_model` gets the tokens and merges of plain BPE. The other trainers differ from run to run."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer, tokenizer.pre_tokenizer, tokenizer.post_processor = normalizer, splitter, frame
    trainer = trainers.BpeTrainer(vocab_size=700, special_tokens=SPECIALS, show_progress=False, **options)
    tokenizer.train_from_iterator(CORPUS, trainer)
    found = json.loads(tokenizer.to_str())["model"]
    tokenizer.model = make_model(
        sorted(found["vocab"], key=found["vocab"].get), list(map(tuple, found["merges"]))
    )
    return Tokenizer.from_str(tokenizer.to_str())


def numbered(tokens, affixed=None):
    """With `affixed`, a format, each token gets a twin."""
    twins = [affixed.format(token) for token in tokens] if affixed else []
    return {token: index for index, token in enumerate(dict.fromkeys(tokens + twins))}


def wordpiece(normalizer=None, splitter=None):
    def make_model(tokens, _):
        return models.WordPiece(numbered(tokens, "##{}"), unk_token="[UNK]")

    return trained(make_model, normalizer, splitter or P.BertPreTokenizer())


def characters(normalizer=None, splitter=None):
    """Shows every character of the normalized text, and by its prefix, where each word begins."""

    def make_model(tokens, _):
        return models.BPE(numbered(tokens, "##{}"), [], unk_token="[UNK]", continuing_subword_prefix="##")

    return trained(make_model, normalizer, splitter, min_frequency=10**6)


def byte_level(prefix_space=False, trim=True, normalizer=None):
    def make_model(tokens, merges):
        return models.BPE(numbered(tokens), merges)

    frame = processors.RobertaProcessing(("</s>", 4), ("<s>", 3), trim, prefix_space)
    splitter = P.ByteLevel(add_prefix_space=prefix_space)
    return trained(make_model, normalizer, splitter, frame, initial_alphabet=P.ByteLevel.alphabet())


def bpe_with_suffix(tokens, merges):
    """Without the characters beyond Latin, so that many are unknown."""
    merges = [merge for merge in merges if max("".join(merge)) < "\u0250"]
    vocabulary = numbered([token for token in tokens if max(token) < "\u0250"], "{}</w>")
    merges = [(left, right + end) for left, right in merges for end in ["", "</w>"]]
    settings = {"fuse_unk": True, "ignore_merges": True, "end_of_word_suffix": "</w>"}
    return models.BPE(vocabulary, merges, unk_token="[UNK]", **settings)


def unigram(tokens, _):
    generator = random.Random(0)
    return models.Unigram([(token, generator.randint(-40, -8) / 4) for token in tokens], unk_id=0)


def whole_words(tokens, _):
    return models.WordLevel(numbered(tokens), unk_token="[UNK]")


@functools.cache
def character_map():
    return parse_sentencepiece(train_sentencepiece("bpe")).normalizer_spec.precompiled_charsmap


def check(tmp_path, tokenizer, texts=TEXTS, length=None):
    folder = write_files(tmp_path, {"tokenizer.json": tokenizer.to_str()})
    assert_same_as_tokenizers(folder, tokenizer, texts, length)


NORMALIZERS = {
    **{
        name: getattr(N, name)
        for name in ["NFC", "NFD", "NFKC", "NFKD", "Nmt", "Lowercase", "StripAccents", "ByteLevel"]
    },
    "strip": N.Strip,
    "strip left": lambda: N.Strip(right=False),
    "prepend": lambda: N.Prepend("▁"),
    "replace": lambda: N.Replace("''", '"'),
    "replace pattern": lambda: N.Replace(Regex(r"\s{2,}|[\d\t]+|^a"), "_-"),
    "precompiled": lambda: N.Precompiled(character_map()),
}
BEHAVIORS = ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]
SPLITTERS = {
    **{name: getattr(P, name)() for name in ["Whitespace", "WhitespaceSplit", "BertPreTokenizer", "Digits"]},
    **{f"punctuation {behavior}": P.Punctuation(behavior) for behavior in BEHAVIORS},
    **{f"metaspace {scheme}": P.Metaspace(prepend_scheme=scheme) for scheme in ["always", "first", "never"]},
    "metaspace unsplit": P.Metaspace(split=False),
    "single digits": P.Digits(individual_digits=True),
    "delimiter": P.CharDelimiterSplit(" "),
    "split text": P.Split("..", "merged_with_next"),
    "split inverted": P.Split(Regex(r"[a-z]+|\d"), "removed", invert=True),
    "sequence": P.Sequence([P.WhitespaceSplit(), P.Digits(), P.ByteLevel()]),
}
MODELS = {
    "uncased": lambda: wordpiece(N.BertNormalizer()),
    "cased": lambda: wordpiece(N.BertNormalizer(lowercase=False)),
    "lower case with accents": lambda: wordpiece(N.BertNormalizer(strip_accents=False)),
    "unclean": lambda: wordpiece(N.BertNormalizer(clean_text=False, handle_chinese_chars=False)),
    "wordpiece by other steps": lambda: wordpiece(N.NFKC(), P.Whitespace()),
    "byte level": byte_level,
    "byte level with prefix": lambda: byte_level(prefix_space=True),
    "byte level untrimmed": lambda: byte_level(trim=False, normalizer=N.NFC()),
    "bpe with suffix": lambda: trained(bpe_with_suffix, splitter=P.Whitespace()),
    "unigram": lambda: trained(unigram, N.Precompiled(character_map()), P.Metaspace()),
    "words": lambda: trained(whole_words, splitter=P.Whitespace()),
}


@pytest.mark.parametrize("name", NORMALIZERS)
def test_normalizer(tmp_path, name):
    check(tmp_path, characters(NORMALIZERS[name]()))


@pytest.mark.parametrize("name", SPLITTERS)
def test_splitter(tmp_path, name):
    check(tmp_path, characters(splitter=SPLITTERS[name]))


@pytest.mark.parametrize("name", MODELS)
def test_model(tmp_path, name):
    check(tmp_path, MODELS[name]())


@pytest.mark.parametrize("name", ["uncased", "byte level untrimmed"])
def test_all_of_unicode(tmp_path, name):
    check(tmp_path, MODELS[name](), every_character(step=13))


def test_unknown_characters_fall_back_to_bytes(tmp_path):
    pieces = [(piece, -1.5) for piece in ["[UNK]", "▁", "▁the", "a", "t", "he", *BYTES]]
    tokenizer = Tokenizer(models.Unigram(pieces, unk_id=0, byte_fallback=True))
    tokenizer.pre_tokenizer = P.Metaspace()
    check(tmp_path, tokenizer)
    vocabulary = {piece: index for index, (piece, _) in enumerate([*pieces, ("h", 0), ("e", 0)])}
    tokenizer.model = models.BPE(vocabulary, [("h", "e")], byte_fallback=True)
    folder = write_files(tmp_path, {"tokenizer.json": tokenizer.to_str()})
    # The reference's offsets for these bytes fall inside characters, and mean nothing.
    assert [line["ids"] for line in tokenize(folder, TEXTS)] == [
        each.ids for each in tokenizer.encode_batch(TEXTS)
    ]


@pytest.mark.parametrize("name", ["uncased", "byte level"])
def test_added_tokens(tmp_path, name):
    tokenizer = MODELS[name]()
    added = [
        AddedToken("Film", normalized=True),
        AddedToken("filming", normalized=False),
        AddedToken("of", single_word=True),
        AddedToken("<right>", rstrip=True, normalized=False),
        AddedToken("two words", lstrip=True),
    ]
    tokenizer.add_tokens(added)
    check(tmp_path, tokenizer, odd_texts(600, extra=[token.content for token in added]))


@pytest.mark.parametrize("name", ["uncased", "byte level", "unigram"])
@pytest.mark.parametrize("length", [8, 15, 64])
def test_pairs_and_truncation(tmp_path, name, length):
    tokenizer = MODELS[name]()
    check(tmp_path, tokenizer, TEXTS, length)
    check(tmp_path, tokenizer, list(zip(TEXTS[:200], TEXTS[200:400], strict=True)), length)


def test_template_of_any_shape(tmp_path):
    tokenizer = MODELS["cased"]()
    specials = [("[CLS]", 1), {"id": "end", "ids": [2, 4], "tokens": ["[SEP]", "</s>"]}]
    tokenizer.post_processor = processors.TemplateProcessing("$A end", "$B:1 end $A:0 [CLS]:2", specials)
    check(tmp_path, tokenizer)
    check(tmp_path, tokenizer, [("the film", "a café")])


@pytest.mark.parametrize("name", ["uncased", "byte level", "unigram"])
def test_long_text_is_cut_as_if_read_whole(tmp_path, name):
    tokenizer = MODELS[name]()
    long = "".join(TEXTS[10:])
    check(tmp_path, tokenizer, [long, "\x01" * 9000 + long, "a " * 29 + "the" + "\x01" * 9000 + "film x"], 32)


def test_only_a_text_that_was_cut_says_so(tmp_path):
    tokenizer = MODELS["uncased"]()
    size = len(tokenizer.encode("the film").ids)
    files = {"tokenizer.json": tokenizer.to_str(), "tokenizer_config.json": {"model_max_length": size}}
    whole, cut = json_lines("tokenize", write_files(tmp_path, files), "the film", "the film a")
    assert set(whole) == {"ids", "tokens", "offsets"}
    assert cut == whole | {"truncated": True}


def test_truncation_from_the_left(tmp_path):
    tokenizer = MODELS["uncased"]()
    files = {"tokenizer.json": tokenizer.to_str(), "tokenizer_config.json": {"truncation_side": "left"}}
    tokenizer.enable_truncation(9, direction="left")
    lines = tokenize(write_files(tmp_path, files), TEXTS, length=9)
    assert [line["ids"] for line in lines] == [each.ids for each in tokenizer.encode_batch(TEXTS)]


def test_sentence_transformers_lower_case(tmp_path):
    tokenizer = MODELS["cased"]()
    write_files(
        tmp_path, {"tokenizer.json": tokenizer.to_str(), "sentence_bert_config.json": {"do_lower_case": True}}
    )
    tokenizer.normalizer = N.Sequence([N.Lowercase(), tokenizer.normalizer])
    assert_same_as_tokenizers(tmp_path, tokenizer, TEXTS)


def test_table_for_people(tmp_path):
    tokenizer = MODELS["uncased"]()
    output = textlite("tokenize", write_files(tmp_path, {"tokenizer.json": tokenizer.to_str()}), "The").stdout
    assert [row.split() for row in output.splitlines()] == [
        ["id", "token", "start", "end"],
        ["1", "[CLS]", "0", "0"],
        [str(tokenizer.token_to_id("the")), "the", "0", "3"],
        ["2", "[SEP]", "0", "0"],
    ]
