"""The page that specifies our formats agrees with the schemas, and suffices to search a released index."""

import re

import numpy as np
import pytest
from support import android
from support.cli import ROOT
from support.markdown import prose
from support.metadata import metadata_entries

pytestmark = pytest.mark.unsanitized


@pytest.mark.parametrize(
    ("part", "schema"), [(0, "device/tasks/manifest.fbs"), (1, "device/tokenize/tokenizer.fbs")]
)
def test_every_field_is_specified(part, schema):
    page = prose(ROOT / "docs/reference/formats.md").split("\n## The stored tokenizer\n")[part]
    declarations = re.sub(r"//.*| \(deprecated\)", "", (ROOT / "src" / schema).read_text())
    declared = {
        name: [(str(slot), *field) for slot, field in enumerate(re.findall(r"(\w+): ?(.*);", body))]
        for name, body in re.findall(r"(?:table|struct) (\w+) \{(.*?)\}", declarations, re.S)
    }
    specified = {
        name: re.findall(r"(?m)^\| (\d+) \| `(\w+)` \| `(.*?)` \|", body)
        for name, body in re.findall(r"### `(\w+)`(.*?)(?=\n#|\Z)", page, re.S)
    }
    assert declared and specified == declared


def find_symbol(trie, spelling):
    def distance(unit):
        return (unit >> 10) * (256 if unit & 1 << 9 else 1)

    base = distance(trie[0])
    for byte in spelling.replace(b"\0", b"\xff"):
        unit = trie[base ^ byte]
        assert not unit >> 31 and unit & 0xFF == byte
        base ^= byte ^ distance(unit)
    assert unit & 1 << 8
    return trie[base] & 0x7FFFFFFF


def find_merge(slots, merges, left, right):
    slot = ((left << 32 | right) * 0x9E3779B97F4A7C15 % 2**64) >> 32
    while (number := slots[slot % len(slots)]) and merges[number - 1][:2] != [left, right]:
        slot += 1
    return number - 1


def test_the_index_is_as_specified():
    entries = dict(metadata_entries(ROOT / "tests/compatibility/files/byte_level_bpe.tflite"))
    data, words, numbers = np.uint8([]), np.uint32([]), np.int32([])
    stored = android.unpack(entries["TEXTLITE_MANIFEST"], {7: data})[7]
    table = android.unpack(stored, {6: data, 7: words, 8: numbers, 12: numbers, 29: {1: words, 2: words}})

    for symbol, spelling in enumerate(np.split(table[6], table[7][:-1])):
        assert symbol in table[8] or find_symbol(table[29][1].tolist(), spelling.tobytes()) == symbol
    merges = table[12].reshape(-1, 3).tolist()
    found = [find_merge(table[29][2].tolist(), merges, left, right) for left, right, _ in merges]
    assert merges and found == list(range(len(merges)))
