"""Every family, task and config switch against PyTorch, on our runtime and on stock LiteRT."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy.special import expit, softmax
from support import checkpoints
from support.checkpoint_cases import CASES, PAD_ID
from support.exports import export, run_tensors
from support.litert import LiteRT

TOLERANCE = 1e-4
PER_TOKEN = ("token-classification", "question-answering", "fill-mask")


@dataclass(frozen=True)
class Form:
    one_file: bool
    fixed: bool
    batch: int


FREE_ALONE = Form(one_file=False, fixed=False, batch=1)
FIXED_BATCH = Form(one_file=True, fixed=True, batch=3)
FREE_BATCH = Form(one_file=True, fixed=False, batch=3)
FIXED_ALONE = Form(one_file=False, fixed=True, batch=1)


def forms_of(case):
    """The last two forms differ from the first two in the encoder alone, so a few cases of a family do."""
    in_every_form = case.task == "feature-extraction" or case.switch == "sparse"
    return [FREE_ALONE, FIXED_BATCH, *([FREE_BATCH, FIXED_ALONE] if in_every_form else [])]


def export_form(case, checkpoint, folder, form, *flags):
    flags += ("--batch-size", form.batch)
    if form.fixed and case.family != "resnet":
        flags += ("--sequence-length", case.lengths[0])
    if case.task == "multiple-choice":
        flags += ("--num-choices", 2)
    return export(checkpoint, folder / ("model.tflite" if form.one_file else "out"), *flags)


def runs_of(case, form):
    """Pairs of an array, which says what row stands in each place of the batch, and a length to pad to."""
    batches = [[1, 0, 2]] if form.batch == 3 else [[0], [1], [2]]
    runs = [(np.array(rows), case.lengths[0]) for rows in batches]
    if not form.fixed:
        runs += [(np.full(form.batch, row), case.lengths[row]) for row in (1, 2)]
    if case.task != "multiple-choice":
        return runs
    # The second choice is the shortest text, so it always fits.
    return [(np.stack([rows, np.full_like(rows, 2)], axis=-1), length) for rows, length in runs]


def feed_of(case, form, rows, length):
    if case.family == "resnet":
        pixels = checkpoints.pictures()[rows]
        return {"pixel_values": pixels if form.one_file else checkpoints.normalized(pixels)}
    ids = np.full((*rows.shape, length), PAD_ID)
    mask, types = np.zeros_like(ids), np.zeros_like(ids)
    for place, row in np.ndenumerate(rows):
        count = case.lengths[row]
        ids[place][:count], types[place][:count] = checkpoints.token_row(count)
        mask[place][:count] = 1
    feed = {"input_ids": ids, "attention_mask": mask}
    if form.one_file or case.takes_types or case.changes.get("type_vocab_size"):
        feed["token_type_ids"] = types if case.takes_types else np.zeros_like(types)
    return feed


def expected_outputs(case, form, row):
    outputs = checkpoints.pytorch_outputs(case, row)
    if form.one_file and case.task == "feature-extraction":
        return {"embedding": outputs["last_hidden_state"].mean(axis=(1, 2) if case.family == "resnet" else 0)}
    if form.one_file and case.task in ("text-classification", "image-classification"):
        function = {"multi-label": expit, "regression": np.asarray}.get(case.switch, softmax)
        return {"probability": function(outputs["logits"])}
    return outputs


def pairs_to_compare(case, form, rows, outputs):
    """What was found and what PyTorch gave, for each output and each row, without padding."""
    for place, row in np.ndenumerate(rows):
        expected = expected_outputs(case, form, row)
        assert set(outputs) == set(expected)
        for name, values in expected.items():
            found = np.atleast_1d(outputs[name][place])
            per_token = case.task in PER_TOKEN or (name == "last_hidden_state" and case.family != "resnet")
            found = found[: len(values)] if per_token else found
            assert found.shape == values.shape
            # BigBird lowers the question's logits by a million, where floats are 1/16 apart.
            masked = values < -1e5
            assert (found[masked] < -1e5).all()
            yield found[~masked], values[~masked]


def answers_of(case, form, model):
    """For each runtime, every value that it gave and every value that PyTorch gave."""
    runs = runs_of(case, form)
    feeds = [feed_of(case, form, rows, length) for rows, length in runs]
    litert = LiteRT(model)
    assert set(litert.inputs) == set(feeds[0])
    for runtime, answers in [("textlite", run_tensors(model, feeds)), ("LiteRT", map(litert.run, feeds))]:
        pairs = [
            pair
            for (rows, _), outputs in zip(runs, answers, strict=True)
            for pair in pairs_to_compare(case, form, rows, outputs)
        ]
        yield runtime, *map(np.concatenate, zip(*pairs, strict=True))


@pytest.mark.parametrize("name", CASES)
def test_float_matches_pytorch(name, tmp_path):
    case = CASES[name]
    checkpoint = checkpoints.write_case(tmp_path / "checkpoint", case)
    for form in forms_of(case):
        for runtime, found, expected in answers_of(case, form, export_form(case, checkpoint, tmp_path, form)):
            assert np.abs(found - expected).max() < TOLERANCE, (runtime, form)


@pytest.mark.parametrize("name", CASES)
def test_int8_dynamic_stays_near_pytorch(name, tmp_path):
    case, form = CASES[name], FREE_ALONE
    checkpoint = checkpoints.write_case(tmp_path / "checkpoint", case)
    model = export_form(case, checkpoint, tmp_path, form, "--quantize", "int8-dynamic")
    for runtime, found, expected in answers_of(case, form, model):
        error = np.sqrt(np.mean((found - expected) ** 2))
        # Gemma's norms add 1 to their random weights, which makes its attention four times as sharp.
        bound = 0.08 if case.family == "gemma3_text" else 0.05
        # Attention in bfloat16 moves the error by about a tenth, either way.
        slack = 1.15 if runtime == "textlite" else 1
        assert 1e-5 < error < slack * bound * max(1, expected.std()), runtime
