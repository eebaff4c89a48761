"""Models that textlite writes: exported, trained, and given metadata."""

import numpy as np
from fuzz.seeds.checkpoints import write_narrow, write_narrow_sentence_model
from fuzz.seeds.tokenizers import sentencepiece_model
from support import corpora
from support.checkpoint_cases import TEXT_HEADS
from support.checkpoints import TOKENS, write_checkpoint
from support.cli import textlite
from support.data import FIXTURES
from support.exports import export
from support.litert import write_model
from support.small_graphs import Op, SmallGraph, Tensor, constant, fed, integers, options
from support.small_tokenizers import write_files

CLASSIFIER = "bert+text-classification"
FAMILIES = ["modernbert", "deberta-v2", "convbert", "roformer", "mobilebert", "mpnet"]


def exported(scratch):
    texts = ["--calibration-dataset", corpora.write_csv(scratch / "texts.csv", corpora.tickets(6))]
    flags_of = {
        **{f"bert+{task}": [] for task in TEXT_HEADS},
        **{f"{family}+token-classification": [] for family in FAMILIES},
        "resnet+image-classification": ["--width", 8, "--height", 8],
        f"{CLASSIFIER} fixed": ["--sequence-length", 8, "--batch-size", 2],
        f"{CLASSIFIER} fp16": ["--quantize", "fp16"],
        f"{CLASSIFIER} dynamic": ["--quantize", "int8-dynamic"],
        f"{CLASSIFIER} int8": ["--quantize", "int8", "--sequence-length", 8, *texts],
        f"{CLASSIFIER} int8x16": ["--quantize", "int8x16", "--sequence-length", 8, *texts],
    }
    output = scratch / "model.tflite"
    for name, flags in flags_of.items():
        checkpoint = write_narrow(scratch / name, name.split()[0])
        yield name.replace(" ", "-"), export(checkpoint, output, *flags).read_bytes()
    yield "sentences", export(write_narrow_sentence_model(scratch / "sentences"), output).read_bytes()
    # A block of int4 is 32 weights wide.
    yield "int4", export(write_checkpoint(scratch / "wide"), output, "--quantize", "int4").read_bytes()
    yield "litert-torch", (FIXTURES / "litert_torch" / "bert.tflite").read_bytes()


def trained(scratch):
    rows, output = corpora.write_csv(scratch / "rows.csv", corpora.tickets(18)), scratch / "model.tflite"
    for name, flags in {
        "characters": ["--max-size", "14KB"],
        "letters": ["--max-size", "16KB", "--task", "language-identification"],
    }.items():
        textlite("train", rows, output, "--threads", 1, *flags)
        yield name, output.read_bytes()
    for name in ["characters_pruned", "characters_columns", "characters_index", "words_8_bits"]:
        yield name, (FIXTURES.parent / "compatibility" / "files" / f"{name}.tflite").read_bytes()


def bag_of_words(path, input_names):
    inputs = [fed(np.zeros((1, 8), "int32")) for _ in input_names]
    table = constant(np.linspace(-1, 1, 200, dtype="float32").reshape(100, 2))
    ids, rows, mean = Tensor("int32"), Tensor("float32"), Tensor("float32")
    operators = [
        Op("ADD_N", [*inputs, inputs[-1]], [ids]),
        Op("GATHER", [table, inputs[0]], [rows]),
        Op("MEAN", [rows, integers([1])], [mean]),
        Op("SOFTMAX", [mean], [Tensor("float32", declared_shape=(1, 2))], options("Softmax", beta=1)),
    ]
    small = SmallGraph(operators, path)
    del small.graph.outputs[0]  # the sum serves only to make every input a part of the graph
    for index, name in zip(small.graph.inputs, input_names, strict=True):
        small.graph.tensors[index].name = name
    return write_model(small.model, path)


def described(scratch):
    words = ["<PAD>", "<START>", "<UNKNOWN>", "the", "film"]
    files = {
        "labels.txt": "bad\ngood\n",
        "fr.txt": "mauvais\nbon\n",
        "sigmoids.txt": "0.9,1,0,0.1\n1,2,-1",
        "words.txt": "".join(f"{word} {index}\n" for index, word in enumerate(words)),
        "vocab.txt": "\n".join(TOKENS[:40]),
        "pieces.model": sentencepiece_model("unigram"),
    }
    write_files(scratch, files)
    yield "sigmoids", files["sigmoids.txt"].encode()
    three = [f"serving_default_input_{name}:0" for name in ["word_ids", "type_ids", "mask"]]
    calibration = ["--score-calibration", "sigmoids.txt", "--score-threshold", 0.1, "--labels", "fr=fr.txt"]
    for name, (inputs, flags) in {
        "regex": (["ids"], ["--regex", r"[^\w']+", "--vocab", "words.txt", *calibration]),
        "wordpiece": (three, ["--bert-vocab", "vocab.txt", "--author", "us", "--pack", "fr.txt"]),
        "sentencepiece": (three, ["--sentencepiece", "pieces.model"]),
    }.items():
        model = bag_of_words(scratch / "model.tflite", inputs)
        textlite("metadata", model, model, "--labels", "labels.txt", *flags, cwd=scratch)
        yield name, model.read_bytes()
    for name in [CLASSIFIER, "resnet+image-classification"]:
        yield name, export(write_narrow(scratch / name, name), scratch / "model.tflite").read_bytes()
    yield from trained(scratch)
