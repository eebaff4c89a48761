"""A tiny static embedder, as the model2vec package saves it."""

import numpy as np
from model2vec import StaticModel
from tokenizers import Tokenizer

from support.checkpoint_cases import VOCABULARY_SIZE
from support.checkpoints import generator, tokenizer_json

WIDTH = 80
TABLE = generator("static").standard_normal((VOCABULARY_SIZE, WIDTH)).astype(np.float32)


def saved_by_model2vec(folder, vectors=TABLE, tokenizer=None, **options):
    StaticModel(vectors, tokenizer or Tokenizer.from_str(tokenizer_json()), **options).save_pretrained(folder)
    return folder
