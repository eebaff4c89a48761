"""Seeded operands, and the table in which cases are entered."""

import numpy as np

from support.small_graphs import Tensor, constant, fed

CASES = {}
QUANTIZED = ["int8", "uint8", "int16"]
MOVED = ["float32", "int32", "int64", "int8", "int16"]
ONE_STEP = {"steps": 1}


def cases_of(*names):
    return lambda function: CASES.update(dict.fromkeys(names, function)) or function


class Random:
    def __init__(self, seed):
        self.numbers = np.random.default_rng(seed)

    def below(self, low, high=None):
        return int(self.numbers.integers(low, high))

    def flag(self):
        return self.below(2) == 1

    def shape(self, least_rank=1, most_rank=4):
        return [self.below(1, 6) for _ in range(self.below(least_rank, most_rank + 1))]

    def axis(self, rank):
        return self.below(-rank, rank)

    def broadcast_from(self, shape):
        return [size if self.below(3) else 1 for size in shape[self.below(len(shape) + 1) :]]

    def result(self, type, reach=4.0):
        """A computed tensor. If it is quantized, it holds about -reach to reach."""
        if type not in QUANTIZED:
            return Tensor(type)
        scale = float(np.float32(reach * self.numbers.uniform(1, 1.3) / (32767 if type == "int16" else 127)))
        zero_point = 0 if type == "int16" else self.below(-9, 9) + (128 if type == "uint8" else 0)
        return Tensor(type, scale=scale, zero_point=zero_point)

    def tensor(self, type, shape, low=-4.0, high=4.0):
        tensor, real = self.result(type, max(-low, high)), self.numbers.uniform(low, high, shape)
        if type in QUANTIZED:
            limits = np.iinfo(type)
            real = np.clip(np.rint(real / tensor.scale) + tensor.zero_point, limits.min, limits.max)
        tensor.value = np.asarray(real > 0 if type == "bool" else real).astype(type)
        return tensor

    def sibling(self, tensor, shape):
        return fed(self.tensor(tensor.type, shape).value, scale=tensor.scale, zero_point=tensor.zero_point)


def weights(random, type, shape, axis=None, block=0):
    limit = 7 if type == "int4" else 127
    groups = [shape[0], shape[1] // block] if block else 1 if axis is None else shape[axis]
    scale = random.numbers.uniform(0.5, 1, groups) / limit
    value = random.numbers.integers(-limit, limit + 1, shape).astype("int8")
    return constant(value, type, scale=scale, axis=axis or 0, block=block)
