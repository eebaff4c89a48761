"""Android's two kinds of file, with each type of matrix and each kind of rule."""

import numpy as np
from support import android

SCRIPTS = "continuous-bag-of-relevant-scripts(script_detector_name=approx-unicode-script-detector)"


def quantized_matrix(rows, columns, type):
    count = {android.UINT8: columns, android.UINT4: columns // 2, android.BFLOAT16: 2 * columns}[type]
    values = np.arange(rows * count).astype(np.uint8)
    return {0: rows, 1: columns, 2: np.uint8(type), 4: values, 5: np.full(rows, 0x3C00, np.uint16)}


def language_identifiers(scratch):
    network = android.language_network([np.ones((5, 4)), np.ones((7, 4))], widths=(4, 3))
    yield "float", android.pack(android.language_root(network), b"SM00")
    network[0][0][0] = quantized_matrix(5, 4, android.UINT8)
    network[0][1][0] = quantized_matrix(172, 4, android.UINT4)
    network[1][0][0] = quantized_matrix(8, 4, android.BFLOAT16)
    root = android.language_root(
        network,
        language_identifier_features=f"{android.NGRAMS.format(rows=5, size=2)};{SCRIPTS}",
        reliability_thresh="0.5",
        per_lang_reliability_thresholds="aa=0.2,cc=0.9",
        min_text_size_in_bytes="2",
    )
    del root[2]  # the checksum, which would stop every change
    yield "quantized", android.pack(root, b"SM00")


def date_rules():
    words = {41: r"\d+", 5: "March", 15: "next", 31: "Friday", 2: "pm", 1: "am"}
    patterns = {
        r"(\d+) (March)": [1, 4, 3],
        r"(next) (Friday)": [1, 10, 11],
        r"(\d+) (pm)": [1, 5, 8],
        r"(\d)\.(\d)% on (\d)": [1, 2, 9, 6],
    }
    rules = [{0: text, 1: np.int32(parts)} for text, parts in patterns.items()]
    meanings = [{0: meaning, 1: text, 2: np.int32([0])} for meaning, text in words.items()]
    return {0: ["en-*"], 1: [{0: rules, 1: np.int32([0])}], 2: meanings, 5: True, 7: True}


def annotators(scratch):
    networks = android.annotator_root(rows=8, width=4, embedding_weight=0.1)
    patterns = [("card", r"(\d+)", {7: {0: True}}), ("name", "(Ada)", {4: 1.0})]
    roots = {
        "networks": networks,
        "pruned": {**networks, 23: {0: True, 1: np.uint64([0b10111]), 2: 8, 3: 4}},
        "patterns": android.with_patterns({**networks, 15: {0: ["card"]}}, *patterns),
        "percentages": {20: {0: True, 4: 2, 10: "%\0pct\0", 15: 3}},
        "dates": {11: date_rules()},
    }
    for name, root in roots.items():
        yield name, android.pack(root, b"TC2 ")
