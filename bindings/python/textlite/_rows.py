"""Turns the texts that users have into rows for the extension module, and its tuples into results."""

from __future__ import annotations

import copy
import math
import numbers
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from ._errors import InputError
from ._results import Entity, Evidence, Label, Labels, Tokens

if TYPE_CHECKING:
    from . import _core

AnyPath: TypeAlias = str | os.PathLike[str]
PathOrBytes: TypeAlias = AnyPath | bytes | bytearray | memoryview
# Many texts. The floats are NaN.
Texts: TypeAlias = Iterable[str | float | None]

Raw = TypeVar("Raw")
Result = TypeVar("Result")

# These bound the copies in flight, and how long Ctrl-C waits for a model that is quick.
_ROWS_AT_ONCE = 1024
_CHARACTERS_AT_ONCE = 1 << 20
_SURROGATE = re.compile("[\ud800-\udfff]")


def encodable(text: str) -> str:
    """A lone surrogate has no UTF-8. U+FFFD takes its place, so offsets hold."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def is_missing(value: object) -> bool:
    if isinstance(value, numbers.Real):
        return math.isnan(value)
    return value is None or value is getattr(sys.modules.get("pandas"), "NA", None)


def list_of(values: Any, name: str, wanted: str) -> list[Any]:
    """Refuses what would iterate as something else: a table gives its columns' names, and a str letters."""
    is_flat = getattr(values, "ndim", 1) == 1 and not hasattr(values, "columns")
    if not is_flat or isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be {wanted}, not {type(values).__name__}")
    if hasattr(values, "to_pylist"):
        return values.to_pylist()
    return values.tolist() if hasattr(values, "tolist") else list(values)


def _texts_of(values: object, name: str) -> list[str | None]:
    texts = list_of(values, name, "a str, or a list or a column of them")
    if set(map(type, texts)) == {str}:
        return texts
    for index, text in enumerate(texts):
        if isinstance(text, str):
            continue
        if not is_missing(text):
            raise TypeError(f"{name}[{index}] must be a str, not {type(text).__name__}")
        texts[index] = None
    return texts


def checked_choices(values: object) -> list[str]:
    choices = list_of(values, "choices", "a list of str")
    if not all(isinstance(choice, str) for choice in choices):
        raise TypeError("choices must be a list of str, or such a list for each text")
    if not choices:
        raise InputError("there are no choices; give at least one")
    return [encodable(choice) for choice in choices]


class Rows:
    """One text or many. Of a text and its pair, a single one goes with each of the other's."""

    def __init__(self, text: object, pair: object = None, names: tuple[str, str] = ("text", "pair")) -> None:
        self.is_single = isinstance(text, str) and (pair is None or isinstance(pair, str))
        pairs = None if pair is None or isinstance(pair, str) else _texts_of(pair, names[1])
        self.texts: list[Any] = (
            [text] * (1 if pairs is None else len(pairs))
            if isinstance(text, str)
            else _texts_of(text, names[0])
        )
        self.pairs: list[Any] = [pair] * len(self.texts) if pairs is None else pairs
        if len(self.pairs) != len(self.texts):
            raise InputError(f"{names[0]} has {len(self.texts)} items, but {names[1]} has {len(self.pairs)}")
        self._needs_pair = pair is not None
        self._choices: list[list[str]] | None = None

    def add_choices(self, choices: object) -> None:
        given = list_of(choices, "choices", "a list of str")
        if self.is_single or (given and isinstance(given[0], str)):
            self._choices = [checked_choices(given)] * len(self.texts)
        elif len(given) == len(self.texts):
            self._choices = [checked_choices(each) for each in given]
        else:
            raise InputError(f"text has {len(self.texts)} items, but choices has {len(given)}")

    def answers(self, ask: Callable[[list[_core.Row]], list[Raw]]) -> Iterator[tuple[int, Raw]]:
        """The index and the answer of each row that is not missing."""
        indexes: list[int] = []
        rows: list[_core.Row] = []
        characters = 0
        for index, (text, pair) in enumerate(zip(self.texts, self.pairs, strict=True)):
            if text is None or (pair is None and self._needs_pair):
                continue
            place = "" if self.is_single else f"index {index}"
            choices = self._choices[index] if self._choices else ()
            indexes.append(index)
            rows.append((place, encodable(text), pair and encodable(pair), choices))
            characters += len(text) + len(pair or "") + sum(map(len, choices))
            if len(rows) == _ROWS_AT_ONCE or characters >= _CHARACTERS_AT_ONCE:
                yield from zip(indexes, ask(rows), strict=True)
                indexes, rows, characters = [], [], 0
        yield from zip(indexes, ask(rows), strict=True)

    def results(
        self, ask: Callable[[list[_core.Row]], list[Raw]], convert: Callable[[Raw, int], Result], missing: Raw
    ) -> Result | list[Result]:
        """`convert` takes an answer and its index. A missing row gets `missing` for its answer."""
        found = {index: convert(answer, index) for index, answer in self.answers(ask)}
        if self.is_single:
            return found[0]
        return [
            found[index] if index in found else convert(copy.deepcopy(missing), index)
            for index in range(len(self.texts))
        ]

    def rankings(self, ask: Callable[[list[_core.Row]], list[_core.Ranking]]) -> Labels | list[Labels]:
        missing: _core.Ranking = ([], False, [], [], [])
        return self.results(ask, lambda ranking, _: labels_of(ranking), missing)

    def tokens(self, ask: Callable[[list[_core.Row]], list[_core.Tokens]]) -> Tokens | list[Tokens]:
        missing: _core.Tokens = ([], [], [], [], False)
        return self.results(ask, lambda tokens, _: Tokens(*tokens), missing)


def labels_of(ranking: _core.Ranking) -> Labels:
    labels, truncated, more, evidence, spans = ranking
    return Labels(
        [Label(*label) for label in labels],
        truncated,
        [labels_of((each, truncated, [], [], [])) for _, each in more],
        [Evidence(*word) for word in evidence],
        [Entity(*span) for span in spans],
    )
