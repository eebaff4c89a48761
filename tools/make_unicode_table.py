"""Writes src/device/tokenize/unicode_table.inc: how the reference tokenizers classify each code point.

Their parts follow different versions of Unicode, from 8 on, so no one library gives their answers.
This asks them directly. Run it with the test environment's Python.
"""

import sys
from collections.abc import Callable
from pathlib import Path

from sacremoses import MosesTokenizer
from tokenizers import normalizers, pre_tokenizers

TABLE = Path(__file__).resolve().parents[1] / "src" / "device" / "tokenize" / "unicode_table.inc"
SURROGATES = range(0xD800, 0xE000)
EMPTY_PLANES = range(0x40000, 0xE0000)


def probes() -> list[Callable[[str], bool]]:
    """In the order of the bits of CharClass."""
    clean = normalizers.BertNormalizer(True, False, False, False).normalize_str
    strip_nonspacing = normalizers.BertNormalizer(False, False, True, False).normalize_str
    strip_marks = normalizers.StripAccents().normalize_str
    nfkd = normalizers.NFKD().normalize_str
    nfc = normalizers.NFC().normalize_str
    bert = pre_tokenizers.BertPreTokenizer().pre_tokenize_str
    gpt2 = pre_tokenizers.ByteLevel(add_prefix_space=False).pre_tokenize_str
    word_runs = pre_tokenizers.Whitespace().pre_tokenize_str
    moses = MosesTokenizer()
    moses_alpha, moses_alnum = set(moses.IsAlpha), set(moses.IsAlnum)
    moses_number, moses_lower = set(moses.IsN), set(moses.IsLower)

    def takes_part_in_normal_forms(c: str) -> bool:
        # A mark moves past one of these two, which have the highest and the lowest combining class.
        around = f"a\u0345{c}\u0334"
        return bool(nfkd(c) != c or nfkd(around) != around or nfc(c) != c)

    return [
        lambda c: clean(c) == "",
        lambda c: len(bert(f"a{c}a")) == 3,
        lambda c: strip_nonspacing(c) == "",
        lambda c: strip_marks(c) == "",
        lambda c: len(gpt2(f"a{c}a")) == 1,
        lambda c: len(gpt2(f"1{c}1")) == 1,
        lambda c: len(word_runs(f"a{c}a")) == 1,
        takes_part_in_normal_forms,
        lambda c: c in moses_alpha,
        lambda c: c in moses_alnum,
        lambda c: c in moses_number,
        lambda c: c in moses_lower,
    ]


def runs() -> list[tuple[int, int]]:
    """The first code point and the classes of each run that shares its classes."""
    tests = probes()
    found: list[tuple[int, int]] = []
    for code_point in range(sys.maxunicode + 1):
        if code_point in SURROGATES or code_point in EMPTY_PLANES:
            continue
        classes = sum(test(chr(code_point)) << bit for bit, test in enumerate(tests))
        if not found or found[-1][1] != classes:
            found.append((code_point, classes))
    return found


def main() -> None:
    entries = [f"0x{first:X}'{classes:03X}," for first, classes in runs()]
    lines = [" ".join(entries[start : start + 8]) for start in range(0, len(entries), 8)]
    heading = (
        "// Written by tools/make_unicode_table.py. Each entry is a run's first code point, then its classes."
    )
    TABLE.write_text("\n".join([heading, *lines, ""]))


if __name__ == "__main__":
    main()
