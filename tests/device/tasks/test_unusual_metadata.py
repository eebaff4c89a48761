"""Kinds of MediaPipe model that `textlite metadata` does not write, made with MediaPipe's bindings."""

import zipfile

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from sentencepiece import SentencePieceProcessor
from support import mediapipe_tasks
from support.cli import error_of, json_lines, scores_by_label
from support.litert import run_litert, write_model
from support.metadata import published_metadata
from support.small_graphs import Op, SmallGraph, Tensor, constant, fed, integers, options
from support.small_tokenizers import train_sentencepiece
from support.task_oracles import close_to

LENGTH = 24
metadata = published_metadata()


def named_file(name, kind):
    return [metadata.AssociatedFileT(name=name, type=getattr(metadata.AssociatedFileType, kind))]


def described(graph, tokenizer, outputs, files):
    """`tokenizer` is the options of the one input's process unit."""
    kind = getattr(metadata.ProcessUnitOptions, type(tokenizer).__name__.removesuffix("T"))
    ids = metadata.TensorMetadataT(name="ids", processUnits=[metadata.ProcessUnitT(kind, tokenizer)])
    info = metadata.SubGraphMetadataT(inputTensorMetadata=[ids], outputTensorMetadata=outputs)
    builder = flatbuffers.Builder(0)
    builder.Finish(metadata.ModelMetadataT(subgraphMetadata=[info]).Pack(builder), b"M001")
    graph.model.metadata = [schema.MetadataT("TFLITE_METADATA", len(graph.model.buffers))]
    graph.model.buffers.append(schema.BufferT(np.frombuffer(builder.Output(), np.uint8)))
    with zipfile.ZipFile(write_model(graph.model, graph.path), "a") as archive:
        for name, contents in files.items():
            archive.writestr(name, contents)
    return graph.path


def head(ids, classes):
    table = constant(np.random.default_rng(classes).normal(0, 9, (4, classes)).astype("float32"))
    rows, mean = Tensor("float32"), Tensor("float32")
    return [
        Op("GATHER", [table, ids], [rows]),
        Op("MEAN", [rows, integers([1])], [mean]),
        Op("SOFTMAX", [mean], [Tensor("float32", declared_shape=(1, classes))], options("Softmax", beta=1)),
    ]


def test_each_head_of_a_classifier_has_its_own_labels(tmp_path):
    heads = {"mood": ["sad", "glad"], "topic": ["film", "food", "sport"]}
    ids = fed(np.zeros((1, LENGTH), "int32"))
    model = described(
        SmallGraph([op for labels in heads.values() for op in head(ids, len(labels))], tmp_path / "m.tflite"),
        metadata.RegexTokenizerOptionsT(r"\W+", named_file("vocab.txt", "VOCABULARY")),
        [
            metadata.TensorMetadataT(name=name, associatedFiles=named_file(name, "TENSOR_AXIS_LABELS"))
            for name in heads
        ],
        {
            "vocab.txt": "<PAD> 0\n<START> 1\n<UNKNOWN> 2\ngood 3",
            **{name: "\n".join(heads[name]) for name in heads},
        },
    )
    (line,) = json_lines("run", model, "a good film")
    (second,) = line["more"]
    topics = run_litert(model, {"in0": [[1, 2, 3, 2] + [0] * (LENGTH - 4)]})["out1"][0]
    assert [scores_by_label(line)] == close_to(mediapipe_tasks.classify(model, ["a good film"]))
    assert (second["name"], scores_by_label(second)) == (
        "topic",
        close_to(dict(zip(heads["topic"], topics, strict=True))),
    )


@pytest.mark.parametrize("kind", ["unigram", "bpe"])
def test_one_input_with_sentencepiece(tmp_path, kind):
    """The model's embedding is its ids."""
    file = train_sentencepiece(kind)
    echo = Op("CAST", [fed(np.zeros((1, LENGTH), "int32"))], [Tensor("float32", declared_shape=(1, LENGTH))])
    model = described(
        SmallGraph([echo], tmp_path / "m.tflite"),
        metadata.SentencePieceTokenizerOptionsT(named_file("pieces.model", "UNKNOWN")),
        [metadata.TensorMetadataT(name="embedding")],
        {"pieces.model": file},
    )
    pieces, texts = SentencePieceProcessor(model_proto=file), ["The Film", "café ☃", ""]
    rows = pieces.encode(texts, add_bos=True, add_eos=True)
    expected = [row + [pieces.pad_id()] * (LENGTH - len(row)) for row in rows]
    assert [line["embedding"] for line in json_lines("run", model, *texts)] == expected
    assert "MediaPipe does not cut it" in error_of("run", model, "film " * LENGTH)
