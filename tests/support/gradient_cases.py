"""The tiny models whose gradients are held to PyTorch's.

After a change here, run tools/make_gradient_fixtures.py.
"""

from pathlib import Path

from support import checkpoints
from support.checkpoint_cases import CASES

FIXTURE = Path(__file__).resolve().parents[1] / "fixtures" / "gradients.json"

# Between them they have every pooling, dense layers, a residual and a unit length.
SENTENCE_MODELS = ["old-flags", "dense", "residual"]
ENCODERS = [
    name
    for name, case in CASES.items()
    if case.family != "resnet"
    and case.task != "multiple-choice"
    and (case.switch or case.task == "text-classification")
]
NAMES = ENCODERS + SENTENCE_MODELS
# Large, so that one step shows it.
WEIGHT_DECAYS = {"bert+text-classification": 30.0, "modernbert+text-classification": 30.0}


def write_model(folder, name):
    if name in SENTENCE_MODELS:
        return checkpoints.write_sentence_model(folder, name)
    return checkpoints.write_case(folder, CASES[name])


def texts(name):
    """The ids and token types of a batch."""
    case = CASES.get(name, CASES["bert+feature-extraction"])
    rows = map(checkpoints.token_row, case.lengths)
    return [(ids, types * case.takes_types) for ids, types in rows]


def direction(name, shape):
    """A weight's gradient is recorded as its product with this."""
    return checkpoints.generator("direction", name).standard_normal(shape).astype("float32")
