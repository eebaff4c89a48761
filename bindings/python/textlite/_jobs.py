"""The commands as functions. Each keyword is the command's flag of that name; None leaves it out.

Data is a path, a DataFrame, a dict of columns, or a list of texts, of (text, label) pairs or of dicts.
"""

import json
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from . import _core
from ._data import Data, with_data
from ._errors import InputError
from ._model import Model, load
from ._results import Comparison, Evaluation, Inspection, Metadata, WrittenModel
from ._rows import AnyPath, PathOrBytes, checked_choices, list_of


def _written(line: str, output: AnyPath) -> WrittenModel:
    report = json.loads(line)
    path = Path(output)
    return WrittenModel(path / "model.tflite" if path.is_dir() else path, report["bytes"], report)


def _number(value: float | None) -> float:
    """JSON has null for NaN."""
    return math.nan if value is None else float(value)


def export(
    model: AnyPath,
    output: AnyPath,
    *,
    task: str | None = None,
    base: AnyPath | None = None,
    labels: AnyPath | Iterable[str] | None = None,
    pooling: str | None = None,
    dimensions: int | None = None,
    static: bool = False,
    revision: str | None = None,
    cache_dir: AnyPath | None = None,
    sequence_length: int | None = None,
    batch_size: int | None = None,
    num_choices: int | None = None,
    pad_token_id: int | None = None,
    width: int | None = None,
    height: int | None = None,
    num_channels: int | None = None,
    atol: float | None = None,
    target: Literal["mediapipe"] | None = None,
    quantize: str | None = None,
    max_size: str | int | None = None,
    calibration_dataset: Data | None = None,
    num_calibration_samples: int | None = None,
    fallback_to_float: bool = False,
    inputs_type: str | None = None,
    outputs_type: str | None = None,
    data: Data | None = None,
    max_drop: float | None = None,
    trim_vocabulary: Data | None = None,
    text_column: str | int | Sequence[str | int] | None = None,
    pair_column: str | int | None = None,
    label_column: str | int | None = None,
    label_separator: str | None = None,
    no_header: bool = False,
    encoding: str | None = None,
    threads: int | None = None,
) -> WrittenModel:
    """Turns a Hugging Face model, by its name on the hub or its folder, into one checked .tflite file.

    An `output` that does not end in ".tflite" is a folder in Optimum's layout. `quantize` is "fp16",
    "int8-dynamic" (the choice for a CPU), "int4", "int8", "int8x16" or "auto"; without it, float32.
    `base` is the model under a LoRA adapter. `labels` names a classifier's outputs: a list, or a file.
    `dimensions` keeps an embedding's first values. `static` distils an embedder into a table of tokens.
    """
    keywords = with_data(locals())
    if labels is not None and not isinstance(labels, str | os.PathLike):
        names = list_of(labels, "labels", "a path or a list of str")
        keywords["labels"] = bytearray(json.dumps(names), "ascii")
    return _written(_core.run_command("export", keywords, "output"), output)


def quantize(
    model: AnyPath,
    output: AnyPath,
    *,
    quantize: str | None = None,
    max_size: str | int | None = None,
    calibration_dataset: Data | None = None,
    num_calibration_samples: int | None = None,
    fallback_to_float: bool = False,
    inputs_type: str | None = None,
    outputs_type: str | None = None,
    data: Data | None = None,
    max_drop: float | None = None,
    trim_vocabulary: Data | None = None,
    bits: int | None = None,
    prune: float | None = None,
    target: Literal["mediapipe"] | None = None,
    text_column: str | int | Sequence[str | int] | None = None,
    pair_column: str | int | None = None,
    label_column: str | int | None = None,
    label_separator: str | None = None,
    no_header: bool = False,
    encoding: str | None = None,
    threads: int | None = None,
) -> WrittenModel:
    """Makes a float .tflite file smaller, and measures what that cost. The modes are those of `export`.

    It takes Android's models too; `bits` and `prune` are for its annotator.
    """
    return _written(_core.run_command("quantize", with_data(locals()), "model", "output"), output)


def train(
    data: Data,
    output: AnyPath,
    *,
    target: Literal["mediapipe", "litert"] | None = None,
    max_size: str | int | None = None,
    quantize: str | None = None,
    encoder: AnyPath | None = None,
    frozen: bool = False,
    teacher: AnyPath | None = None,
    unlabelled: Data | None = None,
    revision: str | None = None,
    cache_dir: AnyPath | None = None,
    task: Literal["text-classification", "language-identification", "regression", "token-classification"]
    | None = None,
    word_lists: AnyPath | None = None,
    priors: AnyPath | None = None,
    recipe: Literal["pairs", "plain"] | None = None,
    epochs: int | None = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    weight_decay: float | None = None,
    dropout: float | None = None,
    precision: Literal["float32", "bfloat16"] | None = None,
    max_memory: str | int | None = None,
    save_every: float | None = None,
    none_label: str | None = None,
    none_rate: float | None = None,
    seed: int | None = None,
    text_column: str | int | Sequence[str | int] | None = None,
    pair_column: str | int | None = None,
    label_column: str | int | None = None,
    label_separator: str | None = None,
    no_header: bool = False,
    encoding: str | None = None,
    threads: int | None = None,
) -> WrittenModel:
    """Trains a small classifier from labelled texts. `max_size` is bytes, or such as "500kB".

    An `encoder` is tuned, unless `frozen`. After an interruption, the same call resumes.
    The score on held-out rows is the result's `report["validation"]["value"]`.
    """
    return _written(_core.run_command("train", with_data(locals()), "data", "output"), output)


def evaluate(
    model: Model | PathOrBytes,
    data: Data,
    *,
    threshold: float | None = None,
    min_precision: float | None = None,
    errors: AnyPath | None = None,
    html: AnyPath | None = None,
    id_column: str | int | None = None,
    choice: Iterable[str] | None = None,
    choices: Iterable[str] | AnyPath | None = None,
    template: str | None = None,
    multi_label: bool = False,
    prompt: str | None = None,
    always_answer: bool = False,
    index: AnyPath | None = None,
    mode: Literal["hybrid", "vectors", "keywords"] | None = None,
    rerank: AnyPath | None = None,
    candidates: int | None = None,
    tokenizer: Literal["exact", "mediapipe"] | None = None,
    signature: str | None = None,
    text_column: str | int | Sequence[str | int] | None = None,
    pair_column: str | int | None = None,
    label_column: str | int | None = None,
    label_separator: str | None = None,
    no_header: bool = False,
    encoding: str | None = None,
    threads: int | None = None,
) -> Evaluation:
    """Scores a model on labelled data. For a model that ranks `choices`, give the labels or their file.

    With an `index`, the data is queries: a `text`, and the ids of the `relevant` documents.
    """
    keywords = with_data(locals())
    if choices is not None and not isinstance(choices, str | os.PathLike):
        first = [choice] if isinstance(choice, str) else list(choice or [])
        keywords |= {"choice": first + checked_choices(choices), "choices": None}
    if not isinstance(model, Model):
        model = load(model, threads=threads, signature=signature, tokenizer=tokenizer)
    elif (threads, signature, tokenizer) != (None, None, None):
        raise InputError("this model is loaded already; give threads, signature and tokenizer to load()")
    report = json.loads(model._native.evaluate(keywords))
    return Evaluation(report["metric"], _number(report["value"]), report["rows"], report)


def compare(
    models: Iterable[AnyPath],
    data: Data,
    *,
    html: AnyPath | None = None,
    text_column: str | int | Sequence[str | int] | None = None,
    pair_column: str | int | None = None,
    label_column: str | int | None = None,
    label_separator: str | None = None,
    no_header: bool = False,
    encoding: str | None = None,
    threads: int | None = None,
) -> list[Comparison]:
    """Shows what each model loses beside the first. `html` is a page with plots to write as well."""
    models = list_of(models, "models", "a list of paths")
    reports = map(json.loads, _core.run_command("compare", with_data(locals()), "models").splitlines())
    return [
        Comparison(Path(path), report["bytes"], _number(report["agreement"]), _number(report["drop"]), report)
        for path, report in zip(models, reports, strict=True)
    ]


def inspect(model: PathOrBytes) -> Inspection:
    """Tells what a .tflite file or one of Android's models is, where it runs, and where its bytes go."""
    report = json.loads(_core.inspect({"model": model}))
    return Inspection(report["task"], report["bytes"], report.get("runs_on", {}), report)


def _labels_by_locale(labels: Any) -> dict[str, AnyPath | list[str]]:
    if labels is None:
        return {}
    return {
        locale: each
        if isinstance(each, str | os.PathLike)
        else list_of(each, "labels", "a path or a list of str")
        for locale, each in (labels if isinstance(labels, Mapping) else {"": labels}).items()
    }


def metadata(
    model: PathOrBytes,
    output: AnyPath | None = None,
    *,
    labels: AnyPath | Iterable[str] | Mapping[str, AnyPath | Iterable[str]] | None = None,
    regex: str | None = None,
    vocab: AnyPath | None = None,
    bert_vocab: AnyPath | None = None,
    sentencepiece: AnyPath | None = None,
    ids_name: str | None = None,
    mask_name: str | None = None,
    segment_name: str | None = None,
    mean: float | None = None,
    std: float | None = None,
    score_calibration: AnyPath | None = None,
    score_transform: Literal["identity", "log", "inverse-logistic"] | None = None,
    default_score: float | None = None,
    score_threshold: float | None = None,
    output_name: str | None = None,
    task: str | None = None,
    name: str | None = None,
    description: str | None = None,
    model_version: str | None = None,
    author: str | None = None,
    license: str | None = None,
    min_parser_version: str | None = None,
    pack: AnyPath | Iterable[AnyPath] | None = None,
    encoding: str | None = None,
    extract: AnyPath | None = None,
) -> Metadata:
    """Adds the metadata that MediaPipe and the Task Library read; with no options, shows what is there.

    The result holds the model's bytes and its metadata's JSON. Only `output` and `extract` write files.
    `labels` is a file, a list of names, or a dict of either by locale.
    """
    keywords = dict(locals())
    rewrites = any(value is not None for key, value in keywords.items() if key not in ("model", "extract"))
    file, text, report = _core.metadata(
        {**keywords, "labels": None, "labels_by_locale": _labels_by_locale(labels)}, rewrites
    )
    return Metadata(file, text, json.loads(report))
