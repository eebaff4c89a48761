"""Android's annotator."""

# A str is an iterable of str too, so the overloads for one text and for many overlap.
# mypy: disable-error-code="overload-overlap"

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime
from numbers import Integral
from typing import Any, cast, overload

from . import _core
from ._pickling import PickledByContent
from ._results import Annotation
from ._rows import PathOrBytes, Rows, Texts


def _spelt(time: datetime | str | int | None) -> str | None:
    if not isinstance(time, datetime):
        return str(time) if isinstance(time, Integral) else cast(str | None, time)
    return str(round(time.timestamp() * 1000)) if time.tzinfo else time.isoformat(timespec="seconds")


class Annotator(PickledByContent):
    """Finds phone numbers, addresses, dates and more with one of Android's textclassifier.*.model files.

    `locales` says whose ways of writing dates to know, and is "en" by default; `time_zone` is such as
    "Europe/Paris", and by default the system's. `no_rules` uses only the networks. A method's
    `reference_time` is what "tomorrow" counts from: a datetime, ISO 8601 or milliseconds since 1970, and by
    default now. Threads may share it, and it pickles.
    """

    _native: _core.Annotator

    def __init__(
        self,
        model: PathOrBytes,
        *,
        locales: Iterable[str] | None = None,
        time_zone: str | None = None,
        no_rules: bool = False,
        threads: int | None = None,
    ) -> None:
        joined = locales if locales is None or isinstance(locales, str) else ",".join(locales)
        self._open(
            model, {"locales": joined, "time_zone": time_zone, "no_rules": no_rules, "threads": threads}
        )

    def _open(self, model: object, options: dict[str, Any]) -> None:
        self._native, self._options = _core.Annotator({"model": model, **options}), options
        self.annotate([])  # refuses a wrong locale or zone now

    def _ask(self, text: Texts, time: datetime | str | int | None, **question: object) -> Any:
        rows, keywords = Rows(text), {**self._options, "reference_time": _spelt(time), **question}

        def convert(found: list[_core.Annotation], index: int) -> list[Annotation]:
            return [Annotation(each[0], rows.texts[index][each[1] : each[2]], *each[1:]) for each in found]

        return rows.results(lambda some: self._native.annotate(some, keywords), convert, [])

    def _ask_of_span(
        self, text: str, time: datetime | str | int | None, **question: object
    ) -> list[Annotation]:
        if not isinstance(text, str):
            raise TypeError(f"text must be a str, not {type(text).__name__}")
        return self._ask(text, time, **question)

    @overload
    def annotate(
        self, text: str, *, reference_time: datetime | str | int | None = None
    ) -> list[Annotation]: ...
    @overload
    def annotate(
        self, text: Texts, *, reference_time: datetime | str | int | None = None
    ) -> list[list[Annotation]]: ...
    def annotate(
        self, text: Texts, *, reference_time: datetime | str | int | None = None
    ) -> list[Annotation] | list[list[Annotation]]:
        """Every entity, from left to right."""
        return self._ask(text, reference_time)

    def select(
        self, text: str, start: int, end: int, *, reference_time: datetime | str | int | None = None
    ) -> Annotation:
        """Widens a tap on `text[start:end]` to the entity around it, if there is one."""
        return self._ask_of_span(text, reference_time, select=True, start=start, end=end)[0]

    def classify(
        self, text: str, start: int, end: int, *, reference_time: datetime | str | int | None = None
    ) -> Annotation | None:
        """What `text[start:end]` is, which may be "other". None where Android gives no answer."""
        found = self._ask_of_span(text, reference_time, select=False, start=start, end=end)
        return found[0] if found else None
