"""Indexes: building, changing and searching them."""

# A str is an iterable of str too, so the overloads for one query and for many overlap.
# mypy: disable-error-code="overload-overlap"

import json
import numbers
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias, overload

from . import _core
from ._data import Data, with_data
from ._errors import InputError
from ._model import Model, load
from ._results import Hit, Hits, WrittenIndex
from ._rows import AnyPath, PathOrBytes, Rows, Texts, encodable, is_missing, list_of

Mode: TypeAlias = Literal["hybrid", "vectors", "keywords"]
Id: TypeAlias = str | int


def _loaded(model: Model | PathOrBytes, threads: int | None = None) -> Model:
    if not isinstance(model, Model):
        return load(model, threads=threads)
    if threads is not None:
        raise InputError("this model is loaded already; give threads to load()")
    return model


def _id_of(value: object) -> str:
    """A whole number is its digits, as in a data file."""
    if isinstance(value, bool) or not isinstance(value, str | numbers.Integral):
        raise TypeError(f"an id must be a str or an int, not {type(value).__name__}")
    return encodable(str(value))


def _fields_of(document: object) -> list[str]:
    if not isinstance(document, Mapping) or not {"id", "text"} <= document.keys():
        raise TypeError('a document must be a dict of "id", "text" and perhaps "title"')
    texts = ["" if is_missing(document.get(key)) else document[key] for key in ("title", "text")]
    if not all(isinstance(text, str) for text in texts):
        raise TypeError(f"the title and the text of the document {document['id']!r} must each be a str")
    return [_id_of(document["id"]), *map(encodable, texts)]


class Index:
    """Documents to search by meaning and by keyword. Threads may share it, and it pickles with its model.

    `Index(model, "help.index")` opens a file, or a file's bytes. `Index(model)` is empty, and takes the
    keywords, which are those of `textlite.index`. Changes stay in memory until `save`.
    """

    def __init__(
        self,
        model: Model | PathOrBytes,
        index: PathOrBytes | None = None,
        *,
        language: str | None = None,
        passage_tokens: int | None = None,
        query_prompt: str | None = None,
        document_prompt: str | None = None,
    ) -> None:
        options = {
            "language": language,
            "passage_tokens": passage_tokens,
            "query_prompt": query_prompt,
            "document_prompt": document_prompt,
        }
        if index is not None and any(value is not None for value in options.values()):
            raise InputError(
                "an index keeps the settings that it was made with; give them only for a new one"
            )
        self._model = _loaded(model)
        source = bytes(index) if isinstance(index, bytearray | memoryview) else index
        self._native = _core.Index(self._model._native, source, options)

    def __repr__(self) -> str:
        return f"<textlite.Index of {len(self)} documents>"

    def __len__(self) -> int:
        return self._native.size()

    def __contains__(self, id: Id) -> bool:
        return self._native.contains(_id_of(id))

    def __reduce__(self) -> tuple[Any, ...]:
        return Index, (self._model, self.to_bytes())

    def ids(self) -> list[str]:
        """In the order in which they were added."""
        return self._native.ids()

    def add(self, documents: Mapping[str, Any] | Iterable[Mapping[str, Any]]) -> None:
        """Takes a dict of "id", "text" and perhaps "title", or many. Each replaces the one with its id.

        An empty document, or an id that comes twice, is an error, and then none is added.
        """
        many = [documents] if isinstance(documents, Mapping) else list_of(documents, "documents", "dicts")
        self._native.add([field for document in many for field in _fields_of(document)])

    def remove(self, ids: Id | Iterable[Id]) -> int:
        """Returns how many of them were there."""
        is_one = isinstance(ids, str | numbers.Integral)
        many = [ids] if is_one else list_of(ids, "ids", "an id, or a list of them")
        return self._native.remove(list(map(_id_of, many)))

    @overload
    def search(
        self,
        query: str,
        *,
        top_k: int | None = None,
        mode: Mode | None = None,
        rerank: Model | PathOrBytes | None = None,
        candidates: int | None = None,
    ) -> Hits: ...
    @overload
    def search(
        self,
        query: Texts,
        *,
        top_k: int | None = None,
        mode: Mode | None = None,
        rerank: Model | PathOrBytes | None = None,
        candidates: int | None = None,
    ) -> list[Hits]: ...
    def search(
        self,
        query: Texts,
        *,
        top_k: int | None = None,
        mode: Mode | None = None,
        rerank: Model | PathOrBytes | None = None,
        candidates: int | None = None,
    ) -> Hits | list[Hits]:
        """The best `top_k` documents, 10 by default and 0 for all, each with its best passage.

        `rerank` is a cross-encoder, which orders the best `candidates`, 30 by default.
        """
        reranker = None if rerank is None else _loaded(rerank)._native
        keywords = {"top_k": top_k, "mode": mode, "candidates": candidates}
        missing: _core.Hits = ([], False)
        return Rows(query, names=("query", "")).results(
            lambda rows: self._native.search([row[1] for row in rows], reranker, keywords),
            lambda found, _: Hits([Hit(*hit) for hit in found[0]], found[1]),
            missing,
        )

    def save(self, path: AnyPath) -> None:
        """The file appears whole or not at all, and may be the one that was opened."""
        self._native.save(path)

    def to_bytes(self) -> bytes:
        return self._native.content()


def index(
    model: AnyPath,
    documents: Data,
    output: AnyPath,
    *,
    update: bool = False,
    language: str | None = None,
    passage_tokens: int | None = None,
    query_prompt: str | None = None,
    document_prompt: str | None = None,
    id_column: str | int | None = None,
    title_column: str | int | None = None,
    text_column: str | int | Sequence[str | int] | None = None,
    no_header: bool = False,
    encoding: str | None = None,
    threads: int | None = None,
) -> WrittenIndex:
    """Writes an index of a data file, a table, a list of texts or dicts, or a folder of text and Markdown.

    With `update`, it embeds only what `output` does not hold yet. It warns of each document that it skips.
    """
    report = json.loads(_core.run_command("index", with_data(locals()), "model", "documents", "output"))
    return WrittenIndex(Path(output), report["bytes"], report["documents"], report)


@overload
def search(
    model: Model | PathOrBytes,
    index: PathOrBytes,
    query: str,
    *,
    top_k: int | None = None,
    mode: Mode | None = None,
    rerank: Model | PathOrBytes | None = None,
    candidates: int | None = None,
    threads: int | None = None,
) -> Hits: ...
@overload
def search(
    model: Model | PathOrBytes,
    index: PathOrBytes,
    query: Texts,
    *,
    top_k: int | None = None,
    mode: Mode | None = None,
    rerank: Model | PathOrBytes | None = None,
    candidates: int | None = None,
    threads: int | None = None,
) -> list[Hits]: ...
def search(
    model: Model | PathOrBytes,
    index: PathOrBytes,
    query: Texts,
    *,
    top_k: int | None = None,
    mode: Mode | None = None,
    rerank: Model | PathOrBytes | None = None,
    candidates: int | None = None,
    threads: int | None = None,
) -> Hits | list[Hits]:
    """Opens an index and searches it, as the command does. To search again and again, keep an `Index`."""
    if index is None:
        raise TypeError("index must be a path or bytes, not None")
    if rerank is not None and not isinstance(rerank, Model):
        rerank = load(rerank, threads=threads)
    opened = Index(_loaded(model, threads), index)
    return opened.search(query, top_k=top_k, mode=mode, rerank=rerank, candidates=candidates)
