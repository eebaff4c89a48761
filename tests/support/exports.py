"""Exports a checkpoint, and runs the result on raw tensors."""

import json

import numpy as np

from support.cli import error_of, json_lines, textlite
from support.small_graphs import tensor_line


def accepting_any_loss(flags):
    """Random weights leave many answers nearly tied, so a test of something else must not be refused."""
    is_lossy = "--quantize" in flags or "--trim-vocabulary" in flags
    has_budget = "--max-drop" in flags or "auto" in flags
    return [*flags, "--max-drop", 100] if is_lossy and not has_budget else flags


def export(checkpoint, output, *flags):
    """The .tflite file that the export wrote."""
    textlite("export", "-m", checkpoint, "--threads", 1, *accepting_any_loss(flags), output)
    return output if output.suffix == ".tflite" else output / "model.tflite"


def refusal(checkpoint, *flags, **options):
    """The message of an export that must fail in both layouts, and leave nothing behind."""
    outputs = checkpoint.parent / "outputs"
    outputs.mkdir(exist_ok=True)
    messages = [
        error_of("export", "-m", checkpoint, *flags, outputs / name, **options)
        for name in ["model.tflite", "a/folder"]
    ]
    assert not list(outputs.iterdir())
    return messages[0].replace(str(checkpoint.parent), "")


def run_tensors(model, feeds):
    """For each feed of input name to array, output name to array."""
    lines = "".join(map(tensor_line, feeds))
    answers = json_lines("run", model, "--tensors", "-", "--threads", 1, stdin=lines)
    assert len(answers) == len(feeds)
    return [{name: np.array(value) for name, value in answer["outputs"].items()} for answer in answers]


def run_texts(model, texts, *flags):
    """The JSON answers for texts that are read, and so run, together."""
    rows = "".join(json.dumps({"text": text}) + "\n" for text in texts)
    return json_lines("run", model, "--input", "-", "--threads", 1, *flags, stdin=rows)


def feed_of_encodings(encodings):
    """A batch of equally long encodings from the tokenizers library."""
    fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
    return {name: [getattr(row, field) for row in encodings] for name, field in fields.items()}
