"""What `quantize` writes for Android's two formats, from made-up models."""

import ctypes
from functools import partial
from pathlib import Path

import numpy as np
from compatibility.make.records import ranked, record
from scipy.special import expit
from support import android
from support.android_oracles import BYTES, TFLITE, buckets_of, network_of, reference_probabilities
from support.cli import textlite

ORACLE = "NumPy, on the numbers in the file"
# Android's softmax takes a quick, rough exponential.
TOLERANCE = 0.002


def language_identifier(path, mode):
    random = np.random.default_rng(1)
    network = android.language_network([random.normal(0, 0.3, (rows, 10)) for rows in (31, 64, 50)])
    original = android.save_language(
        Path("float.model"), android.language_root(network, reliability_thresh="0")
    )
    textlite("quantize", original, path, "--quantize", mode)
    examples = [
        {"text": text, "answer": ranked(reference_probabilities(network_of(path), text))}
        for text in ["It's 9 o'clock", "naïve 東京 😀", "a"]
    ]
    return record("language-identification", ORACLE, examples, TOLERANCE)


def fingerprint(data):
    function = ctypes.CDLL("libfarmhash.so")._ZN4util13Fingerprint64EPKcm
    function.restype = ctypes.c_uint64
    return function(data, ctypes.c_size_t(len(data)))


def name_score(path, words):
    """What the classifier of `android.annotator_root` gives to a span of capitalized words."""
    table, _ = buckets_of(path)

    def features(word):
        marked = f"^{word}$".encode()
        grams = [marked[i : i + 1] for i in range(1, len(marked) - 1)]
        grams += [marked[i : i + 2] for i in range(len(marked) - 1)]
        return [*table[[fingerprint(gram) % len(table) for gram in grams]].mean(0), 1]

    layer = android.unpack(android.unpack(path.read_bytes(), {6: BYTES})[6], TFLITE)
    weights, biases = (buffer[0].view(np.float32) for buffer in layer[4][1:])
    logits = weights.reshape(2, -1) @ [*features(words[0]), *features(words[-1]), len(words)] + biases
    return expit(logits[1] - logits[0])


def annotator(path, flags):
    root = android.annotator_root(embedding_weight=4)
    # A lower bias brings the scores from 1 to where they show the table.
    weights = android.unpack(root[6], TFLITE)[4][1][0].view(np.float32).reshape(2, -1)
    root[6] = android.tflite([weights, np.float32([0, -7])], is_layer=True)
    root = android.with_patterns(root, ("year", r"\b(\d{4})\b"))
    textlite("quantize", android.save_annotator(Path("wide.model"), root), path, *flags)

    def entity(text, label, part, score):
        start = text.index(part)
        return {"label": label, "text": part, "start": start, "end": start + len(part), "score": score}

    examples = []
    for text, name in [("😀 meet Ada Lovelace, in 1843", "Ada Lovelace"), ("1843 and Babbage", "Babbage")]:
        entities = [
            entity(text, "name", name, name_score(path, name.split())),
            entity(text, "year", "1843", 1),
        ]
        examples.append(
            {"text": text, "answer": {"entities": sorted(entities, key=lambda found: found["start"])}}
        )
    return record("annotation", f"{ORACLE}, with FarmHash", examples, TOLERANCE)


RECIPES = {
    "android_languages_int4.model": partial(language_identifier, mode="int4"),
    "android_languages_int8.model": partial(language_identifier, mode="int8"),
    "android_annotator_3_bits.model": partial(annotator, flags=["--bits", 3]),
    "android_annotator_pruned.model": partial(annotator, flags=["--bits", 4, "--prune", 0.5]),
}
