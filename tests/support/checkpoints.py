"""Writes tiny random Hugging Face checkpoints, with a tokenizer, and knows what PyTorch answers for them.

    folder = write_checkpoint(tmp_path / "model", "roberta", "question-answering")
    for case in PLAIN_CASES:  # every family with every task
        write_case(tmp_path / case.name, case)

The weights come from a seed. Their names and shapes, and PyTorch's outputs, are in a committed fixture.
"""

import functools
import json
import string
import zlib
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from support.checkpoint_cases import (
    CASES,
    PAD_ID,
    SENTENCE_CASES,
    SENTENCE_LIMIT,
    SEPARATOR_ID,
    VOCABULARY_SIZE,
)
from support.checkpoint_cases import PLAIN_CASES as PLAIN_CASES

FIXTURE = Path(__file__).resolve().parents[1] / "fixtures" / "checkpoints.npz"

SPECIAL_TOKENS = {
    "cls_token": "[CLS]",
    "pad_token": "[PAD]",
    "sep_token": "[SEP]",
    "unk_token": "[UNK]",
    "mask_token": "[MASK]",
}
TOKENIZER_CONFIG = {
    "tokenizer_class": "PreTrainedTokenizerFast",
    "model_input_names": ["input_ids", "token_type_ids", "attention_mask"],
    **SPECIAL_TOKENS,
}
WORDS = "the of and to in is was it this not very good bad film movie what who where with for that on are"
TOKENS = [
    *SPECIAL_TOKENS.values(),
    *string.ascii_lowercase,
    *(f"##{letter}" for letter in string.ascii_lowercase),
    *string.digits,
    *".,?!'-",
    *WORDS.split(),
]
assert len(TOKENS) == VOCABULARY_SIZE

IMAGE_SIZE = 32
IMAGE_MEAN, IMAGE_DEVIATION = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def generator(*seed):
    return np.random.RandomState(zlib.crc32(repr(seed).encode()))


def random_weight(name, shape):
    """Large and uneven enough, in biases and norms too, that a layer which is wrong or missing shows."""
    noise = generator(name).standard_normal(shape)
    if name.endswith("running_var"):
        values = np.exp(0.3 * noise)
    elif name.endswith(("bias", "running_mean")):
        values = 0.2 * noise
    elif len(shape) == 1:
        values = 1 + 0.2 * noise
    elif name.endswith(("embeddings.weight", "relative_attention_bias.weight", "embed_positions.weight")):
        values = 0.5 * noise
    else:
        values = 0.9 * noise / np.sqrt(np.prod(shape[1:]))
    return values.astype(np.float32)


@functools.cache
def fixture():
    with np.load(FIXTURE) as stored:
        return dict(stored)


@functools.cache
def weight_shapes():
    return json.loads(fixture()["shapes"].tobytes())


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def edit_json(path, **changes):
    write_json(path, (json.loads(path.read_text()) if path.exists() else {}) | changes)


def edit_config(checkpoint, **changes):
    edit_json(checkpoint / "config.json", **changes)
    return checkpoint


def edit_weights(checkpoint, edit, file="model.safetensors"):
    save_file(edit(load_file(checkpoint / file)), checkpoint / file, {"format": "pt"})
    return checkpoint


def write_weights(folder, shapes):
    weights = {name: random_weight(name, shape) for name, shape in shapes.items()}
    save_file(weights, folder / "model.safetensors", {"format": "pt"})


@functools.cache
def tokenizer_json():
    from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

    tokenizer = Tokenizer(
        models.WordPiece({token: index for index, token in enumerate(TOKENS)}, unk_token="[UNK]")
    )
    tokenizer.add_special_tokens(list(SPECIAL_TOKENS.values()))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", SEPARATOR_ID), ("[CLS]", 0))
    tokenizer.decoder = decoders.WordPiece()
    return tokenizer.to_str()


def write_case(folder, case, shapes=None):
    """Every text family gets the same small WordPiece tokenizer."""
    write_json(folder / "config.json", case.config)
    write_weights(folder, shapes or weight_shapes()[case.name])
    if case.family == "resnet":
        steps = {
            "size": IMAGE_SIZE,
            "crop_pct": 0.875,
            "image_mean": IMAGE_MEAN,
            "image_std": IMAGE_DEVIATION,
        }
        write_json(
            folder / "preprocessor_config.json", {"image_processor_type": "ConvNextImageProcessor", **steps}
        )
    else:
        (folder / "tokenizer.json").write_text(tokenizer_json())
        # BigBird has vectors for token types, and yet its own tokenizer gives none.
        untyped = {"model_input_names": ["input_ids", "attention_mask"]} if case.family == "big_bird" else {}
        write_json(folder / "tokenizer_config.json", TOKENIZER_CONFIG | untyped)
    return folder


def write_checkpoint(folder, family="bert", task="text-classification", switch=""):
    return write_case(folder, CASES["+".join(filter(None, [family, task, switch]))])


def write_sentence_model(folder, name="normalized", encoder_shapes=None):
    """A sentence-transformers checkpoint, by its name in SENTENCE_CASES."""
    write_case(folder, CASES["bert+feature-extraction"], encoder_shapes)
    return write_modules(folder, *SENTENCE_CASES[name])


def write_modules(folder, modules, settings):
    """Makes the encoder in `folder` a sentence-transformers model."""
    listed = [("Transformer", "")]
    for kind, config in modules:
        path = f"{len(listed)}_{kind}"
        listed.append((kind, path))
        if config:
            write_json(folder / path / "config.json", config)
        if kind == "Dense":
            write_weights(folder / path, dense_shapes(config))
        if kind == "LayerNorm":
            write_weights(folder / path, dict.fromkeys(["norm.weight", "norm.bias"], [config["dimension"]]))
    write_json(
        folder / "modules.json",
        [
            {"idx": index, "name": str(index), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for index, (kind, path) in enumerate(listed)
        ],
    )
    write_json(folder / "sentence_bert_config.json", {"max_seq_length": SENTENCE_LIMIT})
    write_json(folder / "config_sentence_transformers.json", settings)
    return folder


def dense_shapes(config):
    matrix = [config["out_features"], config["in_features"]]
    shapes = {"linear.weight": matrix}
    if config.get("bias", True):
        shapes["linear.bias"] = matrix[:1]
    if config.get("use_residual") and matrix[0] != matrix[1]:
        shapes["residual.weight"] = matrix
    return shapes


def token_row(length):
    """The ids and types of a pair of texts with so many tokens. A long one holds a literal padding token."""
    ids = generator("ids", length).randint(len(SPECIAL_TOKENS), VOCABULARY_SIZE, length)
    ids[0] = 0
    if length > 5:
        ids[[length // 3, -1]] = SEPARATOR_ID
    if length > 20:
        ids[17] = PAD_ID
    return ids, (np.arange(length) > length // 3).astype(ids.dtype)


def pictures():
    """Three of them, [height, width, channels], from 0 to 1."""
    return generator("pictures").uniform(size=(3, IMAGE_SIZE, IMAGE_SIZE, 3)).astype(np.float32)


def normalized(pixels):
    """As PyTorch takes pictures: normalized, with channels first."""
    return np.moveaxis((pixels - IMAGE_MEAN) / IMAGE_DEVIATION, -1, -3).astype(np.float32, order="C")


def pytorch_outputs(case, row):
    """By output name, for one of the three texts or pictures, which PyTorch ran alone and without padding."""
    start = f"{case.name}/{row}/"
    return {key.removeprefix(start): value for key, value in fixture().items() if key.startswith(start)}


def pytorch_embeddings(name):
    """What sentence-transformers gives for SENTENCES."""
    return fixture()[f"sentences/{name}"]
