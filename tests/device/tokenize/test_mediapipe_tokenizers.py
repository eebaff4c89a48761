"""`--tokenizer mediapipe` beside stock MediaPipe, and SentencePiece files beside their own library."""

import pytest
import sentencepiece
from ai_edge_litert import schema_py_generated as schema
from support import mediapipe_tasks
from support.cli import error_of, textlite
from support.data import shared
from support.litert import write_model
from support.small_tokenizers import train_sentencepiece, write_files
from support.texts import assert_same_ids, many_languages, odd_texts, tokenize

LENGTH = 24
# MediaPipe's Python package cuts a text at its first NUL.
TEXTS = [text.replace("\0", "") for text in odd_texts(250)] + ["é" * 50, "é" * 51, "the " * 40]
VOCABULARY = [
    "[PAD]",
    "[UNK]",
    "[CLS]",
    "[SEP]",
    "the",
    "film",
    "##s",
    "##ing",
    "é",
    "##é",
    "中",
    "the",
    *"a.,'«…",
]
SENTENCEPIECE_OPTIONS = {
    "unigram": {"model_type": "unigram", "user_defined_symbols": ["ﬁ", "film", "."]},
    "bpe": {"model_type": "bpe", "user_defined_symbols": ["ﬁ", "film", "."]},
    "bytes": {"model_type": "bpe", "byte_fallback": True, "normalization_rule_name": "identity"},
    "bare": {"model_type": "unigram", "add_dummy_prefix": False, "remove_extra_whitespaces": False},
}


def echo_model(folder, input_count, *flags):
    """A model whose embedding is its token ids, given its tokenizer by `textlite metadata`."""
    names = ["ids", "mask", "segments"][:input_count]
    graph = schema.SubGraphT()
    graph.tensors = [
        schema.TensorT(shape=[1, LENGTH], type=schema.TensorType.INT32, name=name) for name in names
    ]
    graph.tensors.append(schema.TensorT(shape=[1, LENGTH], type=schema.TensorType.FLOAT32, name="echo"))
    graph.inputs, graph.outputs = list(range(input_count)), [input_count]
    graph.operators = [schema.OperatorT(inputs=[0], outputs=[input_count])]
    cast = schema.OperatorCodeT(schema.BuiltinOperator.CAST, builtinCode=schema.BuiltinOperator.CAST)
    model = schema.ModelT(version=3, operatorCodes=[cast], subgraphs=[graph], buffers=[schema.BufferT()])
    if input_count == 3:
        flags += ("--ids-name", "ids", "--mask-name", "mask", "--segment-name", "segments")
    textlite("metadata", write_model(model, folder / "bare.tflite"), folder / "echo.tflite", *flags)
    return folder / "echo.tflite"


def assert_same_as_mediapipe(model, texts=TEXTS):
    lines = tokenize(model, texts, length=None)
    for line in lines:
        line["ids"] += [0] * (LENGTH - len(line["ids"]))
    assert_same_ids(lines, mediapipe_tasks.embed(model, texts), texts)


def test_wordpiece_with_a_repeated_token(tmp_path):
    write_files(tmp_path, {"vocab.txt": "\r\n".join(VOCABULARY)})
    assert_same_as_mediapipe(echo_model(tmp_path, 3, "--bert-vocab", tmp_path / "vocab.txt"))


@pytest.mark.models
@pytest.mark.parametrize(
    ("flag", "file"), [("--bert-vocab", "mobilebert/vocab.txt"), ("--sentencepiece", "albert/spiece.model")]
)
def test_published_vocabulary(tmp_path, flag, file):
    model = echo_model(tmp_path, 3, flag, shared(f"data/tokenizers/{file}"))
    assert_same_as_mediapipe(model, TEXTS + many_languages()[::25])


@pytest.mark.parametrize("start", [[], ["<START> 1"]])
def test_regex(tmp_path, start):
    lines = ["<PAD> 0", *start, "<UNKNOWN> 2", "the 9", "The 4", "don't 30", "caf 5", "a_b 9", "the 7"]
    write_files(tmp_path, {"vocab.txt": "\n".join(lines)})
    assert_same_as_mediapipe(
        echo_model(tmp_path, 1, "--regex", r"[^\w\']+", "--vocab", tmp_path / "vocab.txt")
    )


@pytest.mark.parametrize("name", SENTENCEPIECE_OPTIONS)
def test_sentencepiece_files(tmp_path, name):
    file = train_sentencepiece(**SENTENCEPIECE_OPTIONS[name])
    write_files(tmp_path, {"pieces.model": file})
    reference = sentencepiece.SentencePieceProcessor(model_proto=file)
    lowered = [text.encode().lower().decode() for text in TEXTS]
    first, last = reference.piece_to_id(["[CLS]", "[SEP]"])
    model = echo_model(tmp_path, 3, "--sentencepiece", tmp_path / "pieces.model")
    assert_same_ids(tokenize(model, TEXTS), [[first, *ids, last] for ids in reference.encode(lowered)], TEXTS)


@pytest.mark.models
def test_packed_sentencepiece_model_has_the_checkpoints_shifted_ids():
    folder = shared("data/tokenizers/camembert")
    texts = ["le café est très chaud, n'est-ce pas ?", "☃ 中"]
    exact = [line["ids"] for line in tokenize(folder, texts)]
    assert_same_ids(tokenize(folder, texts, "--tokenizer", "mediapipe"), exact, texts)


def test_byte_level_bpe_is_beyond_mediapipe(tmp_path):
    tokens = {"<s>": 0, "<pad>": 1, "</s>": 2, "<unk>": 3, "<mask>": 4, "a": 5}
    files = {"vocab.json": tokens, "merges.txt": "", "config.json": {"model_type": "roberta"}}
    assert "byte-level BPE" in error_of(
        "tokenize", write_files(tmp_path, files), "a", "--tokenizer", "mediapipe"
    )
