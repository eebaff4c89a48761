"""Everything that needs NumPy. It is imported late, since that takes longer than most commands run."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import InputError, warn
from ._results import TensorInfo
from ._rows import AnyPath

if TYPE_CHECKING:
    from . import _core

_WAS_CUT = "a text was too long for the model, and was cut; `tokenize` tells which"


def matrix_of(
    vectors: Iterable[tuple[int, _core.Vector]], rows: int, width: Callable[[], int]
) -> NDArray[np.float32]:
    """Rows that get no vector are NaN. `width` is asked only if none gets one."""
    matrix = None
    was_cut = False
    for index, (values, truncated) in vectors:
        vector = np.frombuffer(values, np.float32)
        if matrix is None:
            matrix = np.full((rows, len(vector)), np.nan, np.float32)
        matrix[index] = vector
        was_cut |= truncated
    if was_cut:
        warn(_WAS_CUT)
    return np.full((rows, width()), np.nan, np.float32) if matrix is None else matrix


def static_matrix(
    model: _core.Model, texts: list[Any], keywords: _core.Keywords
) -> NDArray[np.float32] | None:
    """A static embedder's quick way. None for another model, or if a text is missing or is not Unicode."""
    if not (width := model.static_width()):
        return None
    matrix = np.empty((len(texts), width), np.float32)
    try:
        if model.embed_statically(texts, keywords, matrix):
            warn(_WAS_CUT)
    except (TypeError, UnicodeEncodeError):
        return None
    return matrix


def is_one_picture(image: object) -> bool:
    if isinstance(image, np.ndarray):
        return image.ndim in (2, 3)
    return isinstance(image, str | bytes) or not isinstance(image, Iterable)


def picture_of(image: Any) -> AnyPath | _core.Tensor:
    if isinstance(image, str | os.PathLike):
        return image
    pixels = np.asarray(image.convert("RGB") if hasattr(image, "convert") else image)
    if pixels.ndim == 2:
        pixels = np.stack([pixels] * 3, axis=-1)
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] not in (3, 4) or pixels.size == 0:
        raise InputError(
            "an image is a path, a Pillow image, or a uint8 array of [height, width, 3], "
            f"not {pixels.dtype} {list(pixels.shape)}"
        )
    return pixels.shape, pixels[:, :, :3].tobytes()


def _tensor_of(value: ArrayLike, wanted: TensorInfo) -> _core.Tensor:
    if wanted.type == "string":
        strings = np.asarray(value, object)
        if not all(isinstance(each, str | bytes) for each in strings.flat):
            raise InputError(f"the input '{wanted.name}' takes str or bytes")
        return strings.shape, [
            each.encode() if isinstance(each, str) else bytes(each) for each in strings.flat
        ]
    given = np.asarray(value)
    if given.dtype.kind in "biuf":
        with np.errstate(invalid="ignore"):
            converted = given.astype(wanted.type, copy=False)
        if converted.dtype.kind == "f" or np.array_equal(converted, given):
            return converted.shape, converted.tobytes()
    raise InputError(f"the input '{wanted.name}' takes {wanted.type}, which cannot hold these values")


def tensors_of(values: Mapping[str, ArrayLike], inputs: tuple[TensorInfo, ...]) -> list[_core.Tensor]:
    names = [each.name for each in inputs]
    if not isinstance(values, Mapping):
        raise TypeError(f"inputs must be a dict with the keys {names}, not {type(values).__name__}")
    if set(values) != set(names):
        raise InputError(f"the model takes the inputs {names}, not {list(values)}")
    return [_tensor_of(values[each.name], each) for each in inputs]


def array_of(tensor: _core.Tensor, info: TensorInfo) -> NDArray[Any]:
    shape, elements = tensor
    flat = (
        np.array(elements, object)
        if isinstance(elements, list)
        else np.frombuffer(elements, info.type).copy()
    )
    return flat.reshape(shape)
