"""Functions of a text that need no loaded model."""

# A str is an iterable of str too, so the overloads for one text and for many overlap.
# mypy: disable-error-code="overload-overlap"

import functools
from collections.abc import Iterable
from typing import Literal, overload

from . import _core
from ._results import Labels, Tokens
from ._rows import AnyPath, Rows, Texts


def _languages(model: AnyPath | None, languages: str | None, threads: int | None) -> _core.Languages:
    return _core.Languages({"model": model, "languages": languages, "threads": threads})


# Only the built-in model is kept: a file may change between calls.
_built_in_languages = functools.lru_cache(maxsize=16)(functools.partial(_languages, None))


@overload
def langid(
    text: str,
    *,
    languages: Iterable[str] | None = None,
    top_k: int | None = None,
    spans: bool = False,
    model: AnyPath | None = None,
    threads: int | None = None,
) -> Labels: ...
@overload
def langid(
    text: Texts,
    *,
    languages: Iterable[str] | None = None,
    top_k: int | None = None,
    spans: bool = False,
    model: AnyPath | None = None,
    threads: int | None = None,
) -> list[Labels]: ...
def langid(
    text: Texts,
    *,
    languages: Iterable[str] | None = None,
    top_k: int | None = None,
    spans: bool = False,
    model: AnyPath | None = None,
    threads: int | None = None,
) -> Labels | list[Labels]:
    """Languages, best first. "und" leads where a text has none, or the best is below the model's threshold.

    `languages`, as ["en", "fr"] or "en,fr", are the only ones to name. `spans` also splits each text by
    language. `model` is a trained classifier or Android's lang_id.model, in place of the built-in one.
    """
    codes = languages if languages is None or isinstance(languages, str) else ",".join(languages)
    native = _built_in_languages(codes, threads) if model is None else _languages(model, codes, threads)
    return Rows(text).rankings(lambda rows: native.identify(rows, {"top_k": top_k, "spans": spans}))


@overload
def tokenize(
    model: AnyPath,
    text: str,
    *,
    pair: str | None = None,
    sequence_length: int | None = None,
    tokenizer: Literal["exact", "mediapipe"] | None = None,
) -> Tokens: ...
@overload
def tokenize(
    model: AnyPath,
    text: Texts,
    *,
    pair: Texts | None = None,
    sequence_length: int | None = None,
    tokenizer: Literal["exact", "mediapipe"] | None = None,
) -> list[Tokens]: ...
def tokenize(
    model: AnyPath,
    text: Texts,
    *,
    pair: Texts | None = None,
    sequence_length: int | None = None,
    tokenizer: Literal["exact", "mediapipe"] | None = None,
) -> Tokens | list[Tokens]:
    """The tokens that a .tflite file, a checkpoint's folder or a model on the hub is given.

    Each call loads the tokenizer; `Model.tokenize` keeps it.
    """
    rows = Rows(text, pair)
    native = _core.Tokenizer({"model": model, "sequence_length": sequence_length, "tokenizer": tokenizer})
    return rows.tokens(native.tokenize)
