"""The extension module, written in C++ in ../binding. Options come as a function's arguments by name."""

from collections.abc import Sequence
from os import PathLike
from typing import Any, TypeAlias

Keywords: TypeAlias = dict[str, Any]
# Its place for messages, the text, its pair and its choices.
Row: TypeAlias = tuple[str, str, str | None, Sequence[str]]
# The shape, and the elements: packed, or a list of strings.
Tensor: TypeAlias = tuple[Sequence[int], bytes | list[bytes]]
# Name, type, shape, scale and zero point.
Port: TypeAlias = tuple[str, str, list[int], float, int]

# Label, score and index.
Label: TypeAlias = tuple[str, float, int]
# Text, start, end and weight.
Evidence: TypeAlias = tuple[str, int, int, float]
# A language, its text, start, end and score.
Span: TypeAlias = tuple[str, str, int, int, float]
# The labels, whether the text was cut, further lists by name, the evidence, and the spans.
Ranking: TypeAlias = tuple[list[Label], bool, list[tuple[str, list[Label]]], list[Evidence], list[Span]]
# An embedding or a similarity in float32, and whether the text was cut.
Vector: TypeAlias = tuple[bytes, bool]
# Label, start, end and score.
Entity: TypeAlias = tuple[str, int, int, float]
# Start, end, score, and whether the question was cut.
Answer: TypeAlias = tuple[int, int, float, bool]
# Ids, tokens, offsets, type ids, and whether the text was cut.
Tokens: TypeAlias = tuple[list[int], list[str], list[tuple[int, int]], list[int], bool]
# Label, start, end, score, priority, granularity and times.
Annotation: TypeAlias = tuple[str, int, int, float, float, str, list[str]]
# Id, score, title, text, start and end of each hit, and whether the query was cut.
Hits: TypeAlias = tuple[list[tuple[str, float, str, str, int, int]], bool]

VERSION: str

class Model:
    def __init__(self, keywords: Keywords, /) -> None: ...
    def content(self) -> bytes: ...
    def facts(self) -> tuple[str, bool, list[str], list[str], list[str], list[Port], list[Port]]:
        """Task, whether it takes pictures, labels, prompts, signatures, inputs and outputs."""
    def predict(self, rows: list[Row], keywords: Keywords, /) -> list[Any]:
        """For each row a Ranking, a Vector, a list of Entity or an Answer, by the task."""
    def static_width(self) -> int:
        """0 unless the model is a static embedder."""
    def embed_statically(self, texts: list[str], keywords: Keywords, matrix: Any, /) -> bool:
        """Fills the float32 matrix, and tells whether a text was cut."""
    def predict_picture(self, picture: str | PathLike[str] | Tensor, keywords: Keywords, /) -> Any: ...
    def run(self, inputs: list[Tensor], /) -> list[Tensor]: ...
    def tokenize(self, rows: list[Row], /) -> list[Tokens]: ...
    def evaluate(self, keywords: Keywords, /) -> str: ...

class Tokenizer:
    def __init__(self, keywords: Keywords, /) -> None: ...
    def tokenize(self, rows: list[Row], /) -> list[Tokens]: ...

class Languages:
    def __init__(self, keywords: Keywords, /) -> None: ...
    def identify(self, rows: list[Row], keywords: Keywords, /) -> list[Ranking]: ...

class Annotator:
    def __init__(self, keywords: Keywords, /) -> None: ...
    def content(self) -> bytes: ...
    def annotate(self, rows: list[Row], keywords: Keywords, /) -> list[list[Annotation]]: ...

class Index:
    def __init__(
        self, model: Model, source: str | PathLike[str] | bytes | None, keywords: Keywords, /
    ) -> None: ...
    def size(self) -> int: ...
    def contains(self, id: str, /) -> bool: ...
    def ids(self) -> list[str]: ...
    def add(self, fields: list[str], /) -> None:
        """An id, a title and a text for each document, end to end."""
    def remove(self, ids: list[str], /) -> int: ...
    def search(self, queries: list[str], reranker: Model | None, keywords: Keywords, /) -> list[Hits]: ...
    def content(self) -> bytes: ...
    def save(self, path: str | PathLike[str], /) -> None: ...

# The strings are what the command prints with --json.
def run_command(name: str, keywords: Keywords, /, *positional: str) -> str: ...
def inspect(keywords: Keywords, /) -> str: ...
def metadata(keywords: Keywords, rewrites: bool, /) -> tuple[bytes, str, str]: ...
def run_program(arguments: list[str], /) -> int: ...
