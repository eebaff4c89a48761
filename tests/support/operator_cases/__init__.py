"""Seeded uses of every builtin operator but the matrix products: `CASES[name](name, random)` yields some."""

from support.operator_cases import arithmetic, movement
from support.operator_cases.operands import CASES, Random, weights

__all__ = ["CASES", "Random", "arithmetic", "movement", "weights"]
