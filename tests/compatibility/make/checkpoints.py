"""The tests' tiny checkpoints, cut down further to one layer."""

import dataclasses
import re
from pathlib import Path

from support.checkpoint_cases import CASES, VOCABULARY_SIZE
from support.checkpoints import weight_shapes, write_case

POSITIONS = 64
LAYER_COUNTS = {"num_hidden_layers": 1, "n_layers": 1, "depths": [1, 1]}
LATER_LAYER = re.compile(r"\.(layers?|attentions|ffns|layer_norm\d)\.[1-9]")
LATER_BLOCK = re.compile(r"\.layers\.[1-9]")


def small_checkpoint(name, width=8, vocabulary=VOCABULARY_SIZE):
    """Writes the folder `tiny-FAMILY`. `name` is a key of CASES, whose models are 32 wide."""
    case = CASES[name]
    sizes = {size: size * width // 32 for size in (8, 16, 32, 64, 128)} | {160: POSITIONS, 96: vocabulary}

    def resized(value):
        if isinstance(value, list):
            return list(map(resized, value))
        return sizes.get(value, value) if isinstance(value, int) else value

    later = LATER_BLOCK if case.family == "resnet" else LATER_LAYER
    shapes = {key: resized(shape) for key, shape in weight_shapes()[name].items() if not later.search(key)}
    shapes |= {key: [3 * width, width] for key in shapes if "Wqkv" in key}
    config = {key: LAYER_COUNTS.get(key, resized(value)) for key, value in case.config.items()}
    return write_case(Path(f"tiny-{case.family}"), dataclasses.replace(case, changes=config), shapes)
