"""Small tokenizers, trained on the spot."""

import io
import json
import os

import sentencepiece
from sentencepiece import sentencepiece_model_pb2

from support.texts import odd_texts

# Its threads would complain at every subprocess.
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")

CORPUS = odd_texts(300, seed=99)[10:]


def write_files(folder, files):
    """Each value is bytes, text, or what to save as JSON."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in files.items():
        text = value if isinstance(value, str | bytes) else json.dumps(value)
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return folder


def train_sentencepiece(model_type, corpus=CORPUS, size=700, **options):
    """The bytes of a model that has ALBERT's special pieces."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(text.replace("\0", "") for text in corpus),
        model_writer=model,
        model_type=model_type,
        vocab_size=size,
        hard_vocab_limit=False,
        character_coverage=0.98,
        control_symbols=["[CLS]", "[SEP]", "[MASK]"],
        pad_id=3,
        num_threads=1,
        minloglevel=2,
        **options,
    )
    return model.getvalue()


def parse_sentencepiece(model):
    return sentencepiece_model_pb2.ModelProto.FromString(model)
