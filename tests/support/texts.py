"""Texts to try tokenizers on, and `textlite tokenize` beside a reference."""

import functools
import json
import random
import sys

from support.cli import json_lines
from support.data import shared

# fmt: off
WORDS = [
    "the", "The", "THE", "a", "of", "film", "films", "filming", "unaffable", "don't", "it's", "I'll",
    "they've", "Mr.", "No.", "e.g.", "U.S.A.", "etc.", "M.", "l'homme", "qu'il", "aujourd'hui", "1990's",
    "3.14", "1,000", "42", "50 %", "x2", "well-known", "a_b", "café", "Café", "ÉCOLE", "naïve",
    "Straße", "İstanbul", "ǅ", "ΟΔΟΣ", "σοφός", "Москва", "йод", "שָׁלוֹם",
    "مَرْحَبًا", "नमस्ते", "क़", "বাংলা", "ภาษาไทย",
    "น้ำ", "한국어", "한", "中文", "日本語", "がぎ", "ｶﾞ", "𠀀", "豈", "ﬁ", "ﷺ",
    "①", "½", "™", "Ａ１", "㋿", "𝐀", "Å", "ẛ̣",
]
MARKS = [
    *".,;:!?'\"`()[]<>{}-–—…#$%&*+/=@\\^_|~«»„“”‘’‚´。，、．！（）％€£©·▁Ġ",
    "...", "''", "``", "##", ".\"", ",\"", ".'", "😀", "👍🏽", "👨‍👩‍👧", "🇩🇪",
    "❤️", "🫠", "\u0301", "\u0308", "\u0323", "\u0345", "\u0334", "\u20dd", "\u302e", "\u1ab5",
    "\u1df9", "\u200b", "\u200c", "\u200d", "\u200e", "\ufeff", "\ufffd", "\xad", "\ue000", "\u0378",
    "\x00", "\x01", "\x1b", "\x1f", "\x7f", "\x9f",
]
SPACES = [
    *"                \t\n\r\x0b\x0c\x85\xa0\xa0\u2003\u2028\u3000", "", "", "", "", "", "", "  ", "   ",
    "\r\n",
]
# fmt: on
SPECIALS = [
    "[CLS]",
    "[SEP]",
    "[MASK]",
    "[UNK]",
    "[mask]",
    "[SEP",
    "<s>",
    "</s>",
    "<mask>",
    "<unk>",
    "<special1>",
]


def odd_texts(count, seed=1, extra=()):
    """Emoji, combining marks, control characters and special tokens, between and inside words."""
    generator = random.Random(seed)
    pools = [WORDS, WORDS, WORDS, MARKS, MARKS, [*SPECIALS, *extra]]

    def text():
        parts = [generator.choice(generator.choice(pools)) for _ in range(generator.randint(1, 12))]
        return "".join(generator.choice(SPACES) + part for part in parts) + generator.choice(SPACES)

    edges = [
        "",
        " ",
        "\n",
        "a" * 100,
        "a" * 101,
        "é" * 100,
        "é" * 101,
        "ab" * 200,
        " " * 40 + "x",
        "a" + "\u0301" * 300,
    ]
    return edges + [text() for _ in range(count)]


def every_character(step=1):
    """Each code point between two letters, forty to a text."""
    points = [*range(0xD800), *range(0xE000, 0x32400), *range(0xE0000, 0xE0200), sys.maxunicode][::step]
    return [" ".join(f"a{chr(point)}b" for point in points[at : at + 40]) for at in range(0, len(points), 40)]


@functools.cache
def many_languages():
    rows = shared("data/langid/test.tsv").read_text().rstrip("\n").split("\n")[1:]
    return [row.rsplit("\t", 1)[0] for row in rows]


def tokenize(model, texts, *flags, length=1 << 20):
    """One JSON line for each text, or pair of texts. With a `length` of None, the model's limit holds."""
    is_pair = isinstance(texts[0], tuple)
    rows = [dict(zip(["text", "pair"], text, strict=True)) if is_pair else {"text": text} for text in texts]
    flags += ("--pair-column", "pair") if is_pair else ()
    flags += ("--sequence-length", length) if length else ()
    stdin = "".join(json.dumps(row) + "\n" for row in rows)
    lines = json_lines("tokenize", model, "--input", "-", *flags, stdin=stdin)
    assert len(lines) == len(texts)
    return lines


def assert_same_as_tokenizers(model, reference, texts, length=None):
    """`reference` is a `tokenizers.Tokenizer`."""
    reference.no_padding()
    reference.enable_truncation(length) if length else reference.no_truncation()
    lines = tokenize(model, texts, length=length or 1 << 20)
    for text, line, expected in zip(texts, lines, reference.encode_batch(texts), strict=True):
        assert line["ids"] == expected.ids, f"{text!a}: {line['tokens']} should be {expected.tokens}"
        assert list(map(tuple, line["offsets"])) == expected.offsets, f"{text!a}: {line['tokens']}"
        assert line.get("type_ids", expected.type_ids) == expected.type_ids, ascii(text)


def assert_same_ids(lines, expected, texts):
    for text, line, ids in zip(texts, lines, expected, strict=True):
        assert line["ids"] == ids, f"{text!a}: {line['tokens']}"
