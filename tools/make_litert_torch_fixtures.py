"""Converts tiny random encoders with litert-torch, to test the runtime on another converter's files.

usage: make_litert_torch_fixtures.py FOLDER [FAMILY...]

Writes FAMILY.tflite, and FAMILY.json with some inputs and PyTorch's outputs for them.
"""

import json
import sys
from pathlib import Path

import litert_torch
import torch
import transformers

LENGTH = 12
VOCABULARY = 60
SIZES = {
    "vocab_size": VOCABULARY,
    "hidden_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 32,
    "max_position_embeddings": 16,
    "pad_token_id": 0,
    "num_labels": 3,
}


class Logits(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        return self.model(input_ids=input_ids, attention_mask=attention_mask).logits


def random_classifier(family: str) -> Logits:
    config = transformers.AutoConfig.for_model(family, **SIZES)
    model = transformers.AutoModelForSequenceClassification.from_config(config)
    # Large, uneven weights, so that a wrong layer shows in the logits.
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.3 * torch.randn_like(parameter))
    return Logits(model).eval()


def random_inputs(real_tokens: int) -> dict[str, torch.Tensor]:
    mask = (torch.arange(LENGTH) < real_tokens).long()[None]
    return {"input_ids": torch.randint(1, VOCABULARY, (1, LENGTH)) * mask, "attention_mask": mask}


def write_fixture(folder: Path, family: str) -> None:
    torch.manual_seed(0)
    model = random_classifier(family)
    feeds = [random_inputs(LENGTH), random_inputs(5)]
    cases = [
        {"inputs": {name: value.tolist() for name, value in feed.items()}, "logits": model(**feed).tolist()}
        for feed in feeds
    ]
    litert_torch.convert(model, sample_kwargs=feeds[1]).export(str(folder / f"{family}.tflite"))
    (folder / f"{family}.json").write_text(json.dumps(cases) + "\n")


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for family in sys.argv[2:] or ["bert", "modernbert"]:
        write_fixture(folder, family)


if __name__ == "__main__":
    main()
