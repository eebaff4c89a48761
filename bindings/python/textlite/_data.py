"""Hands DataFrames and lists to the core as JSON, so that they are read exactly as data files are."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from typing import Any, Protocol, TypeAlias

from ._errors import InputError
from ._rows import AnyPath, encodable, is_missing, list_of


class Table(Protocol):
    """A DataFrame of pandas or Polars, or an Arrow table."""

    @property
    def columns(self) -> Any: ...


Data: TypeAlias = AnyPath | Table | Mapping[str, Any] | Iterable[Any]

_WANTED = "a path, a DataFrame, a dict of columns or a list of rows"


def _plain(value: Any) -> Any:
    """The value in JSON's types. What JSON lacks, such as a date or a path, is its text."""
    if isinstance(value, str):
        return value
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return _plain(value._asdict())
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(each) for each in value]
    if is_missing(value):
        return None
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    # Their text would be their repr, which no model should learn from. As objects, they are refused if read.
    is_opaque = isinstance(value, bytes | bytearray) or str(value) == repr(value)
    return {"type": type(value).__name__} if is_opaque else str(value)


def _line(row: object) -> str:
    return json.dumps(_plain(row), ensure_ascii=False)


def _table_json(columns: Mapping[Any, Any], name: str) -> str:
    cells = [list_of(column, f"{name}[{key!r}]", "a column") for key, column in columns.items()]
    if len({len(column) for column in cells}) > 1:
        raise InputError(f"the columns of {name} differ in length")
    rows = ",\n".join(map(_line, zip(*cells, strict=True)))
    return f'{{"columns": {_line([str(key) for key in columns])}, "data": [\n{rows}]}}'


def _json_of(data: Any, name: str) -> str:
    names = getattr(data, "column_names", None) or getattr(data, "columns", None)
    if names is not None:
        return _table_json({key: data[key] for key in names}, name)
    if isinstance(data, Mapping):
        return _table_json(data, name)
    rows = data.tolist() if getattr(data, "ndim", 1) == 2 else list_of(data, name, _WANTED)
    if all(isinstance(row, Mapping) for row in rows):
        return "\n".join(map(_line, rows))  # JSON Lines, which is also how tensors are given
    return "[\n" + ",\n".join(map(_line, rows)) + "]"


def with_data(keywords: dict[str, Any]) -> dict[str, Any]:
    """The keywords, with any data that is not a path as a bytearray of its JSON."""
    return keywords | {
        name: bytearray(encodable(_json_of(data, name)), "utf-8")
        for name in ("data", "documents", "calibration_dataset", "trim_vocabulary", "unlabelled")
        if (data := keywords.get(name)) is not None and not isinstance(data, str | os.PathLike)
    }
