"""Every family and task in every mode: stock LiteRT and our runtime agree, and both stay near float."""

import numpy as np
import pytest
from PIL import Image
from support.checkpoints import PAD_ID, PLAIN_CASES, generator, pictures, token_row, write_case
from support.exports import export, run_tensors
from support.litert import LiteRT
from support.quantized import SCHEMES, float_arithmetic, quantize, relative_error, sentences, write_json_lines

LENGTH, TOKENS = 24, 19

# The most that outputs may differ from float's, as a share of their length. Random weights forgive little.
LIMITS = {"fp16": 0.01, "int8-dynamic": 0.1, "int4": 0.6, "int8": 0.25, "int8-fallback": 0.2, "int8x16": 0.1}
SANITIZED = {"deberta+question-answering", "xlm-roberta+question-answering", "resnet+image-classification"}


def write_calibration(folder, case):
    if case.family == "resnet":
        (folder / "images" / "any").mkdir(parents=True)
        for index in range(16):
            pixels = generator(index).randint(256, size=(36, 36, 3), dtype=np.uint8)
            Image.fromarray(pixels).save(folder / "images" / "any" / f"{index}.png")
        return folder / "images"
    rows = []
    for first, second in zip(sentences(32), sentences(32, "second"), strict=True):
        first = " ".join(first.split()[:6])
        if case.task == "question-answering":
            rows.append({"question": first, "context": " ".join(second.split()[:13])})
        elif case.task == "multiple-choice":
            rows.append({"text": first, "choices": [second, second[::-1]]})
        else:
            rows.append({"text": second})
    return write_json_lines(folder / "calibration.jsonl", rows)


def feeds_for(model, case):
    if case.family == "resnet":
        return {"pixel_values": pictures()[:1]}
    ids, types = token_row(TOKENS)
    rows = {
        "input_ids": np.pad(ids, (0, LENGTH - TOKENS), constant_values=PAD_ID),
        "attention_mask": (np.arange(LENGTH) < TOKENS).astype(int),
        "token_type_ids": np.pad(types, (0, LENGTH - TOKENS)) * 0,
    }
    return {name: np.broadcast_to(rows[name], detail["shape"]) for name, detail in model.inputs.items()}


def real_values(outputs):
    """Without the padding, in one list."""
    parts = [outputs[name] for name in sorted(outputs)]
    return np.concatenate([(part[:, :TOKENS] if part.shape[1] == LENGTH else part).ravel() for part in parts])


def marked(case):
    return pytest.param(case, id=case.name, marks=[] if case.name in SANITIZED else [pytest.mark.unsanitized])


@pytest.mark.parametrize("case", [marked(case) for case in PLAIN_CASES])
def test_every_mode(tmp_path, case):
    shape = [] if case.family == "resnet" else ["--sequence-length", LENGTH]
    source = export(write_case(tmp_path / "checkpoint", case), tmp_path / "float.tflite", *shape)
    calibration = write_calibration(tmp_path, case)
    reference = LiteRT(source)
    feeds = feeds_for(reference, case)
    expected = real_values(reference.run(feeds))
    # Every choice gets the same text here, and so one logit, which may lie anywhere near 0.
    least_length = np.sqrt(expected.size) if case.task == "multiple-choice" else 0

    for name, flags in SCHEMES.items():
        output = tmp_path / f"{name}.tflite"
        quantize(source, output, *flags, "--calibration-dataset", calibration)
        theirs = real_values(LiteRT(output).run(feeds))
        ours = real_values(run_tensors(output, [feeds])[0])
        assert relative_error(expected, theirs, least_length) < LIMITS[name], name
        # The two round differently, and a value that is one step off grows like any other rounding error.
        assert relative_error(theirs, ours, least_length) < min(LIMITS[name], 0.2) / 2, name
        if name in ("int8", "int8x16"):
            assert not float_arithmetic(output), name
