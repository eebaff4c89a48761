"""A real decoder-style model as an embedder, on STS-B's sentences."""

import numpy as np
import pytest
from models.references import cached, sts_rows
from support.exports import export, feed_of_encodings, run_texts
from support.litert import LiteRT
from tokenizers import Tokenizer

pytestmark = [pytest.mark.models, pytest.mark.unsanitized]

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
POOLINGS = ["lasttoken", "mean"]


def sentences():
    return [row[column] for row in sts_rows() for column in ("sentence1", "sentence2")]


@cached
def pooled_states(name):
    """Texts of one length share a batch, so there is no padding."""
    import torch
    import transformers

    ids = transformers.AutoTokenizer.from_pretrained(name)(sentences())["input_ids"]
    model = transformers.AutoModel.from_pretrained(name, dtype=torch.float32)
    pooled = torch.zeros(len(POOLINGS), len(ids), model.config.hidden_size)
    for length in set(map(len, ids)):
        for batch in torch.tensor([row for row, each in enumerate(ids) if len(each) == length]).split(32):
            states = model(torch.tensor([ids[row] for row in batch]), use_cache=False).last_hidden_state
            pooled[:, batch] = torch.stack([states[:, -1], states.mean(1)])
    return dict(zip(POOLINGS, pooled.double().round(decimals=6).tolist(), strict=True))


def embed(folder, pooling, mode, stride):
    """Gives textlite's vectors for every so many sentences, and LiteRT's for every hundredth."""
    from huggingface_hub import hf_hub_download

    flags = ["--task", "feature-extraction", "--pooling", pooling, "--quantize", mode]
    model = export(SMOLLM, folder / "model.tflite", *flags)
    ours = [line["embedding"] for line in run_texts(model, sentences()[::stride])]
    litert, tokenizer = LiteRT(model), Tokenizer.from_file(hf_hub_download(SMOLLM, "tokenizer.json"))
    feeds = (feed_of_encodings([tokenizer.encode(text)]) for text in sentences()[::100])
    theirs = [litert.run(feed)["embedding"][0] for feed in feeds]
    model.unlink()
    expected = np.array(pooled_states(SMOLLM)[pooling])
    return [("textlite", np.array(ours), expected[::stride]), ("LiteRT", np.array(theirs), expected[::100])]


@pytest.mark.parametrize("pooling", POOLINGS)
def test_smollm_matches_pytorch(pooling, tmp_path):
    for runtime, found, expected in embed(tmp_path, pooling, "float32", 50):
        difference, largest = np.abs(found - expected).max(), np.abs(expected).max()
        print(f"{pooling}, {runtime}: off by {difference:.2g}, in values of up to {largest:.0f}")
        assert difference < 1e-4 * largest


@pytest.mark.parametrize("pooling", POOLINGS)
def test_smollm_holds_in_int8(pooling, tmp_path):
    for runtime, found, expected in embed(tmp_path, pooling, "int8-dynamic", 1):
        cosines = (found * expected).sum(1) / np.linalg.norm(found, axis=1) / np.linalg.norm(expected, axis=1)
        print(f"{pooling}, {runtime}: mean cosine {cosines.mean():.4f}, least {cosines.min():.4f}")
        assert cosines.mean() >= 0.99
