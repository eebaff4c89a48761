"""Tiny exported models, and what stock LiteRT and `tokenizers` make of a text for them."""

import random

import numpy as np
import pytest
from tokenizers import Tokenizer

from support.checkpoints import PAD_ID, WORDS, tokenizer_json, write_checkpoint
from support.exports import export
from support.litert import LiteRT


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """`tiny(task, *export flags)` is the path of a .tflite file, which is exported once."""
    exported = {}

    def model(task, *flags, family="bert", switch="", folder=False):
        key = (task, flags, family, switch, folder)
        if key not in exported:
            place = tmp_path_factory.mktemp("tiny")
            checkpoint = write_checkpoint(place / "checkpoint", family, task, switch)
            exported[key] = export(checkpoint, place / ("folder" if folder else "model.tflite"), *flags)
        return exported[key]

    return model


def sentence(seed, words):
    """Known words, words of several pieces, and some letters outside ASCII."""
    choices = [*WORDS.split(), "Ada", "Zoë", "paris", "42", "é", ",", "😀"]
    return " ".join(random.Random(seed).choices(choices, k=words))


def encode(text, pair=None, **truncation):
    tokenizer = Tokenizer.from_str(tokenizer_json())
    if truncation:
        tokenizer.enable_truncation(**truncation)
    return tokenizer.encode(text, pair)


def litert_outputs(path, encoding):
    """By name, for one text. The text is padded only where the file's length is fixed."""
    model = LiteRT(path)
    batch, length = model.inputs["input_ids"]["shape_signature"]
    padding = (0, max(length - len(encoding.ids), 0))
    rows = {
        "input_ids": np.pad(encoding.ids, padding, constant_values=PAD_ID),
        "attention_mask": np.pad(encoding.attention_mask, padding),
        "token_type_ids": np.pad(encoding.type_ids, padding),
    }
    outputs = model.run({name: [row] * max(batch, 1) for name, row in rows.items()})
    return {name: values[0] for name, values in outputs.items()}
