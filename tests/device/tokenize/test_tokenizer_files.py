"""A checkpoint's tokenizer files: their switches, their untidy forms, and what is refused."""

import pytest
from support.cli import error_of, json_lines
from support.small_tokenizers import train_sentencepiece, write_files

TOKENS = [
    "[PAD]",
    "[UNK]",
    "[CLS]",
    "[SEP]",
    "[MASK]",
    "cafe",
    "café",
    "Café",
    "中",
    "文",
    "中文",
    "##s",
    "ok",
]
VOCABULARY = "\n".join(TOKENS) + "\n"
WORDPIECE = {
    "type": "WordPiece",
    "unk_token": "[UNK]",
    "continuing_subword_prefix": "##",
    "vocab": {token: index for index, token in enumerate(TOKENS)},
}
BERT_JSON = {
    "model": WORDPIECE,
    "normalizer": {"type": "BertNormalizer"},
    "pre_tokenizer": {"type": "BertPreTokenizer"},
}


def line_of(folder, files, text):
    return json_lines("tokenize", write_files(folder, {"config.json": {"model_type": "bert"}} | files), text)[
        0
    ]


@pytest.mark.parametrize("vocabulary", [{"vocab.txt": VOCABULARY}, {"tokenizer.json": BERT_JSON}])
@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "cafe 中 文"),
        ({"do_lower_case": False}, "Café 中 文"),
        ({"strip_accents": False}, "café 中 文"),
        ({"tokenize_chinese_chars": False}, "cafe 中文"),
    ],
)
def test_settings_decide(tmp_path, vocabulary, settings, expected):
    line = line_of(tmp_path, vocabulary | {"tokenizer_config.json": settings}, "Café 中文")
    assert [token for token in line["tokens"] if token[0] != "["] == expected.split()


@pytest.mark.parametrize(
    "vocabulary",
    ["\ufeff" + VOCABULARY, VOCABULARY.replace("\n", " \r\n"), VOCABULARY.strip(), VOCABULARY + "\n\n"],
    ids=["bom", "spaces and crlf", "no final newline", "blank lines at the end"],
)
def test_vocabulary_as_editors_save_it(tmp_path, vocabulary):
    files = {"vocab.txt": vocabulary, "tokenizer_config.json": {"additional_special_tokens": ["<new>"]}}
    assert line_of(tmp_path, files, "[PAD] oks<new>")["ids"] == [2, 0, 12, 11, 13, 3]


def test_tokens_added_in_older_files(tmp_path):
    files = {
        "vocab.txt": VOCABULARY,
        "added_tokens.json": {"<b>": 14, "covid": 13},
        "special_tokens_map.json": {"additional_special_tokens": ["<b>"]},
    }
    # An ordinary added token is matched after lower-casing, and a special one before it.
    assert line_of(tmp_path, files, "COVID<b><B>")["ids"] == [2, 13, 14, 1, 1, 1, 3]


def test_a_key_that_transformers_ignores_is_refused_only_from_a_newer_release(tmp_path):
    files = {"vocab.txt": VOCABULARY, "tokenizer_config.json": {"fold_digits": True, "padding_side": "left"}}
    saved = {"model_type": "bert", "transformers_version": "5.27.1"}
    assert line_of(tmp_path, files | {"config.json": saved}, "ok")["ids"] == [2, 12, 3]
    write_files(tmp_path, {"config.json": saved | {"transformers_version": "5.100.0"}})
    assert '"fold_digits"' in error_of("tokenize", tmp_path, "ok")


def test_invalid_bytes_are_refused(tmp_path):
    write_files(tmp_path, {"config.json": {"model_type": "bert"}, "vocab.txt": VOCABULARY})
    assert "not UTF-8 at byte 2" in error_of("tokenize", tmp_path, "o\udcffk")


def with_part(**parts):
    return {"tokenizer.json": BERT_JSON | parts}


def split_at(expression):
    return with_part(
        pre_tokenizer={"type": "Split", "pattern": {"Regex": expression}, "behavior": "Isolated"}
    )


REFUSALS = {
    "has no tokenizer": {},
    '"Shout"': with_part(normalizer={"type": "Sequence", "normalizers": [{"type": "Shout"}]}),
    '"UnicodeScripts"': with_part(pre_tokenizer={"type": "UnicodeScripts"}),
    '"Wrap"': with_part(post_processor={"type": "Wrap"}),
    '"Lattice"': with_part(model={"type": "Lattice"}),
    '"dropout"': with_part(model={"type": "BPE", "vocab": {"a": 0}, "merges": [], "dropout": 0.1}),
    '"a(?=b)"': split_at("a(?=b)"),
    'lacks "ab"': with_part(model={"type": "BPE", "vocab": {"a": 0, "b": 1}, "merges": ["a b"]}),
    "share the id 0": with_part(model=WORDPIECE | {"vocab": {"[UNK]": 0, "a": 0}}),
    "has the id 4000000000": with_part(model=WORDPIECE | {"vocab": {"[UNK]": 4_000_000_000}}),
    "not valid JSON": {"tokenizer.json": '{"model": {'},
    'lacks "[CLS]"': {"vocab.txt": "[UNK]\n[SEP]\n"},
    "line 2, is not UTF-8": {"vocab.txt": "[UNK]\ncafé\n".encode("latin-1")},
    '"BertJapaneseTokenizer"': {
        "vocab.txt": VOCABULARY,
        "tokenizer_config.json": {"tokenizer_class": "BertJapaneseTokenizer"},
    },
    "custom code": {
        "vocab.txt": VOCABULARY,
        "tokenizer_config.json": {"auto_map": {"AutoTokenizer": ["my.Own", None]}},
    },
    "jieba": {"vocab.txt": VOCABULARY, "config.json": {"model_type": "roformer"}},
    '"PhobertTokenizer"': with_part() | {"tokenizer_config.json": {"tokenizer_class": "PhobertTokenizer"}},
    '"LlamaTokenizer"': {
        "tokenizer.model": "",
        "tokenizer_config.json": {"tokenizer_class": "LlamaTokenizer"},
    },
    "another kind of vocabulary": with_part()
    | {"tokenizer_config.json": {"tokenizer_class": "AlbertTokenizer"}},
    "fast_tokenizer_files": with_part()
    | {"tokenizer_config.json": {"fast_tokenizer_files": ["tokenizer.5.json"]}},
    "split_special_tokens": with_part() | {"special_tokens_map.json": {"split_special_tokens": True}},
    "truncation_side": with_part() | {"tokenizer_config.json": {"truncation_side": "middle"}},
    '"fold_digits"': with_part(normalizer={"type": "BertNormalizer", "fold_digits": True}),
    '"post_normalizer"': with_part(post_normalizer={"type": "NFC"}),
    '"2.0"': with_part(version="2.0"),
    "not base64": with_part(normalizer={"type": "Precompiled", "precompiled_charsmap": "AA?A"}),
    "never_split": {"vocab.txt": VOCABULARY, "tokenizer_config.json": {"never_split": ["a.b"]}},
    "merges.txt": {"vocab.json": {"a": 0}, "config.json": {"model_type": "roberta"}},
    "not a whole SentencePiece model": {
        "spiece.model": "<html>Not found",
        "config.json": {"model_type": "albert"},
    },
    "add the model's config.json": {"spiece.model": "", "config.json": {}},
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refused_by_name(tmp_path, message):
    write_files(tmp_path, {"config.json": {"model_type": "bert"}} | REFUSALS[message])
    assert message in error_of("tokenize", tmp_path, "a")


def test_sentencepiece_word_model_is_refused(tmp_path):
    write_files(
        tmp_path, {"spiece.model": train_sentencepiece("word"), "config.json": {"model_type": "albert"}}
    )
    assert "word or char models" in error_of("tokenize", tmp_path, "a")


def test_length_with_no_room_for_special_tokens(tmp_path):
    write_files(tmp_path, {"vocab.txt": VOCABULARY})
    assert "no room" in error_of("tokenize", tmp_path, "a", "--sequence-length", 1)
