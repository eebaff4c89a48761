"""Weights in each format, and whole checkpoints a quarter as wide as the tests' tiny ones."""

import dataclasses
import io
import zipfile

from fuzz.seeds.bundles import bundle
from support.checkpoint_cases import CASES, FAMILIES
from support.checkpoints import weight_shapes, write_case, write_sentence_model, write_weights
from support.data import FIXTURES
from support.library_cases import SETFIT_CASES, saved_files, write_adapter

# 96 is both three layers' width and the vocabulary's size, and 160 counts positions.
NARROWER = {16: 4, 32: 8, 64: 16, 96: 24, 128: 32, 160: 40, 320: 80}
LAYER_LISTS = ["layer", "layers", "attentions", "ffns", "layer_norm1", "layer_norm2"]
WIDTHS = ["hidden_size", "intermediate_size", "embedding_size", "intra_bottleneck_size", "emb_dim", "dim"]


def narrow_shape(name, shape):
    has_vocabulary = name.endswith(("word_embeddings.weight", "tok_embeddings.weight", "predictions.bias"))
    has_vocabulary |= name == "transformer.embeddings.weight"
    kept = 96 if has_vocabulary else 32 if "relative_attention_bias" in name else None
    narrower = NARROWER | {8: 2} if ".stages." in name else NARROWER
    return [size if size == kept else narrower.get(size, size) for size in shape]


def write_narrow(folder, name, layers=1):
    case = CASES[name]
    sized = [*WIDTHS, "hidden_dim", "max_position_embeddings", "position_buckets"]
    changes = {key: NARROWER.get(value, value) for key, value in case.config.items() if key in sized}
    changes |= {key: layers for key in ["num_hidden_layers", "n_layers"] if key in case.config}
    if case.family == "resnet":
        changes["hidden_sizes"] = [8, 16]
    spare = [f"{kind}.{number}." for kind in LAYER_LISTS for number in range(layers, 4)]
    shapes = {
        weight: narrow_shape(weight, shape)
        for weight, shape in weight_shapes()[name].items()
        if case.family == "resnet" or not any(layer in weight for layer in spare)
    }
    return write_case(folder, dataclasses.replace(case, changes=case.changes | changes), shapes)


def write_narrow_sentence_model(folder):
    write_sentence_model(folder)
    return write_narrow(folder, "bert+feature-extraction")


def write_narrow_adapter(folder):
    write_adapter(folder, "everything")
    query = "base_model.model.bert.encoder.layer.0.attention.self.query.lora_"
    words = "base_model.model.bert.embeddings.word_embeddings.lora_"
    shapes = {f"{query}A.weight": [2, 8], f"{query}B.weight": [8, 2], f"{query}magnitude_vector": [8]}
    shapes |= {f"{words}embedding_A": [2, 96], f"{words}embedding_B": [8, 2], f"{words}magnitude_vector": [8]}
    write_weights(folder, shapes | {"base_model.model.classifier.weight": [3, 8]})
    (folder / "model.safetensors").replace(folder / "adapter_model.safetensors")
    return write_narrow(folder, "bert+text-classification")


def bundle_of(folder):
    """Without the tokenizer, which has a target of its own."""
    paths = sorted(path for path in folder.rglob("*.*") if not path.name.startswith("tokenizer"))
    return bundle({str(path.relative_to(folder)): path.read_bytes() for path in paths})


def configs(scratch):
    for family in FAMILIES:
        task = "image-classification" if family == "resnet" else "text-classification"
        yield family, bundle_of(write_narrow(scratch / family, f"{family}+{task}"))
    yield "sentences", bundle_of(write_narrow_sentence_model(scratch / "sentences"))
    yield "adapter", bundle_of(write_narrow_adapter(scratch / "adapter"))


def safetensors(scratch):
    for name in ["float32", "mixed"]:
        yield name, (FIXTURES / "torch" / f"{name}.safetensors").read_bytes()


def pickles(scratch):
    for name in ["legacy", "zipped", "protocol4"]:
        yield name, (FIXTURES / "torch" / f"{name}.bin").read_bytes()
    for name in SETFIT_CASES:
        yield f"setfit-{name}", saved_files(f"setfit/{name}")["model_head.pkl"]
    packed = io.BytesIO()
    with (
        zipfile.ZipFile(FIXTURES / "torch" / "zipped.bin") as stored,
        zipfile.ZipFile(packed, "w") as archive,
    ):
        for name in stored.namelist():
            archive.writestr(zipfile.ZipInfo(name), stored.read(name), zipfile.ZIP_DEFLATED)
    yield "deflated", packed.getvalue()
