"""Comparing answers, with no oracle to install."""

import numpy as np
import pytest


def close_to(expected, tolerance=1e-4):
    """Equal to any JSON value of the same form whose fractions are near enough."""
    if isinstance(expected, dict):
        return {key: close_to(value, tolerance) for key, value in expected.items()}
    if isinstance(expected, list | np.ndarray):
        return [close_to(value, tolerance) for value in expected]
    return pytest.approx(expected, abs=tolerance) if isinstance(expected, float | np.floating) else expected
