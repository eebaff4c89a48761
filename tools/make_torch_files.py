"""Has PyTorch save one tiny BERT in each of its layouts, so that the tests need no PyTorch.

.venv-torch/bin/python tools/make_torch_files.py
"""

from pathlib import Path

import torch
from safetensors.torch import save_file
from transformers import BertConfig, BertModel

FOLDER = Path(__file__).resolve().parents[1] / "tests" / "fixtures" / "torch"


def main() -> None:
    torch.manual_seed(0)
    sizes = {"vocab_size": 16, "hidden_size": 4, "intermediate_size": 8, "max_position_embeddings": 8}
    config = BertConfig(**sizes, num_hidden_layers=1, num_attention_heads=1, architectures=["BertModel"])
    state = BertModel(config).state_dict()
    for name, value in state.items():
        state[name] = torch.randn_like(value)

    # The unusual forms: other types, a transposed view, a view into a larger storage, and a Parameter.
    layer = "encoder.layer.0."
    changes = {
        "attention.self.query.weight": lambda value: value.half(),
        "attention.self.key.weight": lambda value: value.bfloat16(),
        "intermediate.dense.weight": lambda value: value.T.contiguous().T,
        "output.dense.bias": lambda value: torch.cat([torch.zeros(3), value])[3:],
        "output.dense.weight": torch.nn.Parameter,
    }
    for name, change in changes.items():
        state[layer + name] = change(state[layer + name])

    FOLDER.mkdir(parents=True, exist_ok=True)
    config.to_json_file(FOLDER / "config.json")
    plain = {name: value.detach().float().contiguous().clone() for name, value in state.items()}
    save_file(plain, FOLDER / "float32.safetensors")
    save_file(
        {name: value.detach().contiguous() for name, value in state.items()}, FOLDER / "mixed.safetensors"
    )
    torch.save(state, FOLDER / "zipped.bin")
    torch.save(state, FOLDER / "protocol4.bin", pickle_protocol=4)
    torch.save(state, FOLDER / "legacy.bin", _use_new_zipfile_serialization=False)


if __name__ == "__main__":
    main()
