"""The parts of a model's record that all recipes share."""

from pathlib import Path

import numpy as np
from PIL import Image

FILES = Path(__file__).resolve().parents[1] / "files"
PICTURE = "picture.png"
FLOAT_TOLERANCE = 1e-4


def write_picture():
    if not (FILES / PICTURE).exists():
        blocks = np.random.default_rng(0).integers(0, 256, (8, 10, 3), dtype=np.uint8)
        Image.fromarray(blocks.repeat(5, 0).repeat(5, 1)).save(FILES / PICTURE)


def record(task, oracle, examples, tolerance=FLOAT_TOLERANCE, **more):
    return {"task": task, "oracle": oracle, "tolerance": tolerance, **more, "examples": examples}


def ranked(scores):
    """From label to score, to an answer."""
    order = sorted(scores, key=scores.get, reverse=True)
    return {"labels": [{"label": label, "score": float(scores[label])} for label in order]}


def marked(answer, truncated):
    return {**answer, "truncated": True} if truncated else answer
