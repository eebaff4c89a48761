"""A loaded model, and its tasks."""

# A str is an iterable of str too, so the overloads for one text and for many overlap.
# mypy: disable-error-code="overload-overlap"

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias, overload

from . import _core
from ._errors import InputError
from ._pickling import PickledByContent
from ._results import Answer, Entity, Labels, TensorInfo, Tokens
from ._rows import AnyPath, PathOrBytes, Rows, Texts, labels_of

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

    class PillowImage(Protocol):
        def convert(self, mode: str, /) -> object: ...

    Image: TypeAlias = AnyPath | PillowImage | NDArray[np.uint8]

# By the task, and whether the model takes pictures.
_METHODS = {
    ("text-classification", False): "classify",
    ("feature-extraction", False): "embed",
    ("token-classification", False): "tag",
    ("question-answering", False): "answer",
    ("fill-mask", False): "fill_mask",
    ("multiple-choice", False): "choose",
    ("image-classification", True): "classify_image",
    ("feature-extraction", True): "embed_image",
}


def _infos_of(ports: list[_core.Port]) -> tuple[TensorInfo, ...]:
    return tuple(
        TensorInfo(name, kind, tuple(shape), scale, zero) for name, kind, shape, scale, zero in ports
    )


class Model(PickledByContent):
    """A .tflite file, checked and ready to run; `load` makes one. Threads may share it, and it pickles.

    Given one text, a method gives one result; given a list or a column of them, a list. A row that is None
    or NaN gets an empty result. `top_k` is the most labels to give, 0 for all and by default 5. `threshold`
    drops what scores less. `prompt` is one of `prompts`, or a text to put first; "" turns a default off.
    `explain` fills the labels' `evidence`.
    """

    _native: _core.Model

    def __init__(self) -> None:
        raise TypeError("call textlite.load() to get a Model")

    def _open(self, model: object, options: dict[str, Any]) -> None:
        self._native, self._options = _core.Model({"model": model, **options}), options
        self._task, takes_pictures, labels, prompts, signatures, inputs, outputs = self._native.facts()
        self._method = _METHODS.get((self._task, takes_pictures), "run")
        self._labels, self._prompts, self._signatures = tuple(labels), tuple(prompts), tuple(signatures)
        self._inputs, self._outputs = _infos_of(inputs), _infos_of(outputs)

    def __repr__(self) -> str:
        return f"<textlite.Model for {self._task}>"

    @property
    def task(self) -> str:
        """Such as "text-classification"; "unknown" for a model that takes only tensors."""
        return self._task

    @property
    def labels(self) -> tuple[str, ...]:
        return self._labels

    @property
    def prompts(self) -> tuple[str, ...]:
        """Their names."""
        return self._prompts

    @property
    def signatures(self) -> tuple[str, ...]:
        return self._signatures

    @property
    def inputs(self) -> tuple[TensorInfo, ...]:
        return self._inputs

    @property
    def outputs(self) -> tuple[TensorInfo, ...]:
        return self._outputs

    def _keywords(self, method: str, **options: object) -> _core.Keywords:
        if method not in (self._method, "choose"):  # the core knows which models take choices
            raise InputError(f"the task of this model is {self._task}; call its {self._method}()")
        return {"prompt": None, "top_k": None, "threshold": None, "always_answer": False, **options}

    def _asker(self, method: str, **options: object) -> Callable[[list[_core.Row]], list[Any]]:
        keywords = self._keywords(method, **options)
        return lambda rows: self._native.predict(rows, keywords)

    @overload
    def classify(
        self,
        text: str,
        *,
        pair: str | None = None,
        prompt: str | None = None,
        top_k: int | None = None,
        threshold: float | None = None,
        explain: bool = False,
    ) -> Labels: ...
    @overload
    def classify(
        self,
        text: Texts,
        *,
        pair: Texts | None = None,
        prompt: str | None = None,
        top_k: int | None = None,
        threshold: float | None = None,
        explain: bool = False,
    ) -> list[Labels]: ...
    def classify(
        self,
        text: Texts,
        *,
        pair: Texts | None = None,
        prompt: str | None = None,
        top_k: int | None = None,
        threshold: float | None = None,
        explain: bool = False,
    ) -> Labels | list[Labels]:
        """Labels, best first. One text with many pairs ranks passages for a query, on a cross-encoder."""
        return Rows(text, pair).rankings(
            self._asker("classify", prompt=prompt, top_k=top_k, threshold=threshold, explain=explain)
        )

    def embed(self, text: Texts, *, prompt: str | None = None) -> NDArray[np.float32]:
        """A vector, or a matrix with a row for each text. Warns if a text was cut."""
        from ._arrays import matrix_of, static_matrix

        keywords, rows = self._keywords("embed", prompt=prompt), Rows(text)
        matrix = static_matrix(self._native, rows.texts, keywords)
        if matrix is None:
            answers = rows.answers(lambda some: self._native.predict(some, keywords))
            matrix = matrix_of(answers, len(rows.texts), lambda: len(self.embed("")))
        return matrix[0] if rows.is_single else matrix

    @overload
    def similarity(self, text: str, pair: str, *, prompt: str | None = None) -> float: ...
    @overload
    def similarity(self, text: Texts, pair: Texts, *, prompt: str | None = None) -> NDArray[np.float32]: ...
    def similarity(
        self, text: Texts, pair: Texts, *, prompt: str | None = None
    ) -> float | NDArray[np.float32]:
        """How alike each text and its pair are: the cosine, unless the checkpoint names another measure."""
        from ._arrays import matrix_of

        if pair is None:
            raise TypeError("pair must be a str, or a list or a column of them, not None")
        ask, rows = self._asker("embed", prompt=prompt), Rows(text, pair)
        scores = matrix_of(rows.answers(ask), len(rows.texts), lambda: 1)[:, 0]
        return float(scores[0]) if rows.is_single else scores

    @overload
    def tag(self, text: str, *, threshold: float | None = None) -> list[Entity]: ...
    @overload
    def tag(self, text: Texts, *, threshold: float | None = None) -> list[list[Entity]]: ...
    def tag(self, text: Texts, *, threshold: float | None = None) -> list[Entity] | list[list[Entity]]:
        """Entities, from left to right. A long text is read whole, in windows."""
        rows = Rows(text)

        def convert(entities: list[_core.Entity], index: int) -> list[Entity]:
            return [
                Entity(label, rows.texts[index][start:end], start, end, score)
                for label, start, end, score in entities
            ]

        return rows.results(self._asker("tag", threshold=threshold), convert, [])

    @overload
    def answer(self, question: str, context: str, *, always_answer: bool = False) -> Answer: ...
    @overload
    def answer(self, question: Texts, context: Texts, *, always_answer: bool = False) -> list[Answer]: ...
    def answer(
        self, question: Texts, context: Texts, *, always_answer: bool = False
    ) -> Answer | list[Answer]:
        """The context's best span for the question: empty if none answers it, unless `always_answer`."""
        rows = Rows(question, context, ("question", "context"))

        def convert(answer: _core.Answer, index: int) -> Answer:
            return Answer((rows.pairs[index] or "")[answer[0] : answer[1]], *answer)

        return rows.results(
            self._asker("answer", always_answer=always_answer), convert, (0, 0, math.nan, False)
        )

    @overload
    def fill_mask(self, text: str, *, top_k: int | None = None, threshold: float | None = None) -> Labels: ...
    @overload
    def fill_mask(
        self, text: Texts, *, top_k: int | None = None, threshold: float | None = None
    ) -> list[Labels]: ...
    def fill_mask(
        self, text: Texts, *, top_k: int | None = None, threshold: float | None = None
    ) -> Labels | list[Labels]:
        """The likeliest words for the first "[MASK]" or "<mask>". Those for later ones are in `more`."""
        return Rows(text).rankings(self._asker("fill_mask", top_k=top_k, threshold=threshold))

    @overload
    def choose(
        self,
        text: str,
        choices: Iterable[str],
        *,
        template: str | None = None,
        multi_label: bool = False,
        prompt: str | None = None,
        top_k: int | None = None,
        threshold: float | None = None,
        explain: bool = False,
    ) -> Labels: ...
    @overload
    def choose(
        self,
        text: Texts,
        choices: Iterable[str] | Iterable[Iterable[str]],
        *,
        template: str | None = None,
        multi_label: bool = False,
        prompt: str | None = None,
        top_k: int | None = None,
        threshold: float | None = None,
        explain: bool = False,
    ) -> list[Labels]: ...
    def choose(
        self,
        text: Texts,
        choices: Iterable[str] | Iterable[Iterable[str]],
        *,
        template: str | None = None,
        multi_label: bool = False,
        prompt: str | None = None,
        top_k: int | None = None,
        threshold: float | None = None,
        explain: bool = False,
    ) -> Labels | list[Labels]:
        """All the choices as labels, best first. Many texts share one list of them, or have one each.

        An embedder, a cross-encoder or an NLI model first puts each choice into `template`, in place of "{}".
        With `multi_label`, an NLI model scores each by itself.
        """
        rows = Rows(text)
        rows.add_choices(choices)
        options = {"template": template, "multi_label": multi_label, "prompt": prompt, "explain": explain}
        return rows.rankings(self._asker("choose", top_k=top_k, threshold=threshold, **options))

    @overload
    def classify_image(
        self, image: Image, *, top_k: int | None = None, threshold: float | None = None
    ) -> Labels: ...
    @overload
    def classify_image(
        self, image: Sequence[Image], *, top_k: int | None = None, threshold: float | None = None
    ) -> list[Labels]: ...
    def classify_image(
        self, image: Any, *, top_k: int | None = None, threshold: float | None = None
    ) -> Labels | list[Labels]:
        """An image is the path of a JPEG or PNG file, a Pillow image, or a uint8 [height, width, 3]."""
        from ._arrays import is_one_picture, picture_of

        keywords = self._keywords("classify_image", top_k=top_k, threshold=threshold)
        images = [image] if is_one_picture(image) else image
        results = [labels_of(self._native.predict_picture(picture_of(each), keywords)) for each in images]
        return results[0] if is_one_picture(image) else results

    def embed_image(self, image: Image | Sequence[Image]) -> NDArray[np.float32]:
        """A vector, or a matrix with a row for each image."""
        from ._arrays import is_one_picture, matrix_of, picture_of

        keywords = self._keywords("embed_image")
        images: Any = [image] if is_one_picture(image) else image
        vectors = [self._native.predict_picture(picture_of(each), keywords) for each in images]

        def width() -> int:
            return len(self._native.predict_picture(((1, 1, 3), bytes(3)), keywords)[0]) // 4

        matrix = matrix_of(enumerate(vectors), len(vectors), width)
        return matrix[0] if is_one_picture(image) else matrix

    @overload
    def tokenize(self, text: str, *, pair: str | None = None) -> Tokens: ...
    @overload
    def tokenize(self, text: Texts, *, pair: Texts | None = None) -> list[Tokens]: ...
    def tokenize(self, text: Texts, *, pair: Texts | None = None) -> Tokens | list[Tokens]:
        """Tokens, with no prompt and no padding, cut to the model's length unless it tags or answers."""
        return Rows(text, pair).tokens(self._native.tokenize)

    def run(self, inputs: Mapping[str, ArrayLike]) -> dict[str, NDArray[Any]]:
        """Runs the graph once, on tensors by name. Quantized ones come and go as the stored integers."""
        from ._arrays import array_of, tensors_of

        outputs = self._native.run(tensors_of(inputs, self._inputs))
        return {
            info.name: array_of(tensor, info) for info, tensor in zip(self._outputs, outputs, strict=True)
        }


def load(
    model: PathOrBytes,
    *,
    threads: int | None = None,
    signature: str | None = None,
    tokenizer: Literal["exact", "mediapipe"] | None = None,
) -> Model:
    """Loads a .tflite file, the folder of an export, or a file's bytes.

    `threads` is for each call, and by default the physical cores; answers do not depend on it. `signature`
    picks one of several. `tokenizer="mediapipe"` gives the answers that a MediaPipe app will see.
    """
    loaded = object.__new__(Model)
    loaded._open(model, {"threads": threads, "signature": signature, "tokenizer": tokenizer})
    return loaded
