"""What the functions return. Later versions may add fields at the end, so read them by name."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, overload


@dataclass(frozen=True, slots=True)
class Label:
    label: str
    score: float
    index: int
    """Of the class, the choice, the language or the token. -1 for an "und" that is no class of the model."""


@dataclass(frozen=True, slots=True)
class Evidence:
    """A word of the input, its `[start:end]`."""

    text: str
    start: int
    end: int
    weight: float
    """How much the best label's log-odds fall without it."""


@dataclass(frozen=True, slots=True)
class Labels(Sequence[Label]):
    """A sequence of labels, best first."""

    labels: list[Label]
    truncated: bool = False
    """The text was too long for the model, and was cut."""
    more: list["Labels"] = field(default_factory=list)
    """For each mask after the first, or each further output of a classifier."""
    evidence: list[Evidence] = field(default_factory=list)
    """With `explain`. The highest weight comes first."""
    spans: list["Entity"] = field(default_factory=list)
    """With `spans`: the parts of the text by language, from left to right."""

    @overload
    def __getitem__(self, index: int) -> Label: ...
    @overload
    def __getitem__(self, index: slice) -> list[Label]: ...
    def __getitem__(self, index: int | slice) -> Label | list[Label]:
        return self.labels[index]

    def __len__(self) -> int:
        return len(self.labels)

    def __iter__(self) -> Iterator[Label]:
        return iter(self.labels)


@dataclass(frozen=True, slots=True)
class Entity:
    """`text` is the input's `[start:end]`."""

    label: str
    text: str
    start: int
    end: int
    score: float


@dataclass(frozen=True, slots=True)
class Annotation:
    """An entity from Android's annotator. `text` is the input's `[start:end]`."""

    label: str
    text: str
    start: int
    end: int
    score: float
    priority: float
    granularity: str
    """A date's finest unit, from "year" to "second"; otherwise empty."""
    times: list[str]
    """A date's readings in ISO 8601: two where it may be morning or evening."""


@dataclass(frozen=True, slots=True)
class Answer:
    """`text` is the context's `[start:end]`."""

    text: str
    start: int
    end: int
    score: float
    truncated: bool = False


@dataclass(frozen=True, slots=True)
class Hit:
    """A document, with its best passage: `text` is the `[start:end]` of the document's text."""

    id: str
    score: float
    title: str
    text: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Hits(Sequence[Hit]):
    """A sequence of hits, best first."""

    hits: list[Hit]
    truncated: bool = False
    """The query, or with a reranker the query and a passage, was cut to fit a model."""

    @overload
    def __getitem__(self, index: int) -> Hit: ...
    @overload
    def __getitem__(self, index: slice) -> list[Hit]: ...
    def __getitem__(self, index: int | slice) -> Hit | list[Hit]:
        return self.hits[index]

    def __len__(self) -> int:
        return len(self.hits)


@dataclass(frozen=True, slots=True)
class WrittenIndex:
    """From `index`."""

    path: Path
    size: int
    """In bytes."""
    documents: int
    report: dict[str, Any] = field(repr=False)
    """Everything that the command prints with --json."""


@dataclass(frozen=True, slots=True)
class Tokens:
    """Each list has an entry for every token, special ones included."""

    ids: list[int]
    tokens: list[str]
    offsets: list[tuple[int, int]]
    """Into the text or its pair; (0, 0) for a token that the tokenizer added."""
    type_ids: list[int]
    truncated: bool = False


@dataclass(frozen=True, slots=True)
class TensorInfo:
    """An input or an output of the graph."""

    name: str
    type: str
    """A NumPy name such as "int32", or "string"."""
    shape: tuple[int, ...]
    """-1 is a dimension that may vary."""
    scale: float
    """Unless it is 0, an element stands for scale * (element - zero_point)."""
    zero_point: int


@dataclass(frozen=True, slots=True)
class WrittenModel:
    """From `export`, `quantize` and `train`."""

    path: Path
    size: int
    """In bytes."""
    report: dict[str, Any] = field(repr=False)
    """Everything that the command prints with --json."""

    @property
    def runs_on(self) -> dict[str, bool]:
        """For "litert" and "mediapipe". The report adds "oldest_litert" and "runs_on_summary"."""
        return dict(self.report.get("runs_on", {}))


@dataclass(frozen=True, slots=True)
class Evaluation:
    metric: str
    """One of "accuracy", "f1", "spearman" and "ndcg@10"."""
    value: float
    """At most 1; higher is better."""
    rows: int
    report: dict[str, Any] = field(repr=False)
    """Everything that `textlite eval --json` prints."""


@dataclass(frozen=True, slots=True)
class Comparison:
    """One model beside the reference."""

    path: Path
    size: int
    """In bytes."""
    agreement: float
    """With the reference's answers, from 0 to 1."""
    drop: float
    """The points out of 100 that it loses in the score, or without labels in the agreement."""
    report: dict[str, Any] = field(repr=False)
    """Everything that `textlite compare --json` prints."""


@dataclass(frozen=True, slots=True)
class Inspection:
    task: str
    size: int
    """In bytes."""
    runs_on: dict[str, bool]
    """By runtime, such as "litert" and "mediapipe". Empty for Android's models."""
    report: dict[str, Any] = field(repr=False)
    """Everything that `textlite inspect --json` prints."""


@dataclass(frozen=True, slots=True)
class Metadata:
    model: bytes = field(repr=False)
    """The whole .tflite file."""
    json: str
    """Its metadata in MediaPipe's JSON form."""
    report: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)
    """Where a changed model runs: "runs_on", "oldest_litert" and "runs_on_summary"."""
