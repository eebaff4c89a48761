"""Kinds of MediaPipe model that `textlite metadata` does not write, made with MediaPipe's bindings."""

import zipfile

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from sentencepiece import SentencePieceProcessor
from support import mediapipe_tasks
from support.cli import error_of, json_lines, scores_by_label, textlite
from support.litert import run_litert, write_model
from support.metadata import plain, published_metadata, read_metadata
from support.small_graphs import Op, SmallGraph, Tensor, constant, fed, integers, options
from support.small_tokenizers import train_sentencepiece
from support.task_oracles import close_to

LENGTH = 24
metadata = published_metadata()


def named_file(name, kind):
    return [metadata.AssociatedFileT(name=name, type=getattr(metadata.AssociatedFileType, kind))]


def described(graph, tokenizer, outputs, files, **more):
    """`tokenizer` is the options of the one input's process unit."""
    kind = getattr(metadata.ProcessUnitOptions, type(tokenizer).__name__.removesuffix("T"))
    ids = metadata.TensorMetadataT(name="ids", processUnits=[metadata.ProcessUnitT(kind, tokenizer)])
    info = metadata.SubGraphMetadataT(inputTensorMetadata=[ids], outputTensorMetadata=outputs, **more)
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


def test_an_edit_keeps_every_field(tmp_path):
    def union(kinds, value):
        return getattr(kinds, type(value).__name__.removesuffix("T")), value

    files = [metadata.AssociatedFileT("notes", "about", 6, "fr", "v2")]
    properties = [
        metadata.FeaturePropertiesT(),
        metadata.ImagePropertiesT(2, metadata.ImageSizeT(3, 4)),
        metadata.BoundingBoxPropertiesT([1, 0, 3, 2], 3, 1),
        metadata.AudioPropertiesT(8000, 2),
    ]
    contents = [
        metadata.ContentT(*union(metadata.ContentProperties, each), metadata.ValueRangeT(-1, 2))
        for each in properties
    ]
    contents.append(metadata.ContentT(metadata.ContentProperties.FeatureProperties))  # a kind alone
    steps = [
        metadata.NormalizationOptionsT([1, 2], [3]),
        metadata.ScoreCalibrationOptionsT(2, 0.25),
        metadata.ScoreThresholdingOptionsT(0.5),
        metadata.BertTokenizerOptionsT(files),
        metadata.SentencePieceTokenizerOptionsT(files, named_file("vocab.txt", "VOCABULARY")),
    ]
    model = described(
        SmallGraph(head(fed(np.zeros((1, LENGTH), "int32")), 2), tmp_path / "m.tflite"),
        metadata.RegexTokenizerOptionsT(r"\W+", named_file("vocab.txt", "VOCABULARY")),
        [
            metadata.TensorMetadataT("a", "b", ["", "c"], content, None, metadata.StatsT([9], [-9]), files)
            for content in contents
        ],
        {"vocab.txt": "<PAD> 0\n<UNKNOWN> 1", "notes": "none"},
        name="graph",
        description="all fields",
        associatedFiles=files,
        outputProcessUnits=[
            metadata.ProcessUnitT(*union(metadata.ProcessUnitOptions, each)) for each in steps
        ],
        inputTensorGroups=[metadata.TensorGroupT("in", ["ids"])],
        outputTensorGroups=[metadata.TensorGroupT("out", ["a", "b"])],
        customMetadata=[metadata.CustomMetadataT("custom", [0, 1, 255])],
    )
    textlite("metadata", model, tmp_path / "out.tflite", "--author", "Ada")
    added = {"author": b"Ada", "minParserVersion": b"1.5.0"}
    assert plain(read_metadata(tmp_path / "out.tflite")) == plain(read_metadata(model)) | added
