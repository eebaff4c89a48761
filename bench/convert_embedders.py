"""Makes the checkpoints of embedders.py, and converts them with the peers' tools. Existing files are kept.

usage: convert_embedders.py [gemma] [qwen] [long] [static]
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import snapshot_download
from onnxruntime.quantization import QuantType, quantize_dynamic
from workloads import FOLDER, GEMMA, MINILM, MODEL2VEC, MODERNBERT, QWEN, Workload

# A table's size changes no time, and a small one keeps the float ONNX file under its limit of 2 GB.
VOCABULARY = 8000
CONFIGS = {
    GEMMA: transformers.Gemma3TextConfig(
        vocab_size=VOCABULARY,
        hidden_size=768,
        intermediate_size=1152,
        num_hidden_layers=24,
        num_attention_heads=3,
        num_key_value_heads=1,
        head_dim=256,
        max_position_embeddings=2048,
        sliding_window=512,
        use_bidirectional_attention=True,
    ),
    QWEN: transformers.Qwen3Config(
        vocab_size=VOCABULARY,
        hidden_size=1024,
        intermediate_size=3072,
        num_hidden_layers=28,
        num_attention_heads=16,
        num_key_value_heads=8,
        head_dim=128,
    ),
    MODERNBERT: transformers.ModernBertConfig(),
}


class MeanOfStates(torch.nn.Module):
    """The masks are made here, since transformers' own cannot be traced."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        positions = torch.arange(ids.shape[1])
        ahead = positions - positions[:, None]
        padding = -1e4 * (1 - mask[:, None, None].float())
        if self.model.config.model_type == "qwen3":
            masks = {"full_attention": padding - 1e4 * (ahead > 0)}
        else:
            far = ahead.abs() > self.model.config.sliding_window
            masks = {"full_attention": padding, "sliding_attention": padding - 1e4 * far}
        states = self.model(ids, masks, positions[None], use_cache=False).last_hidden_state
        return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def write_random_model(workload: Workload) -> None:
    onnx = workload.file("plain.int8-dynamic", "onnx")
    if Path(workload.checkpoint).exists() and (workload is MODERNBERT or onnx.exists()):
        return
    torch.manual_seed(0)
    model = transformers.AutoModel.from_config(CONFIGS[workload], attn_implementation="eager").eval()
    model.save_pretrained(workload.checkpoint)
    if workload is MODERNBERT:
        return
    with tempfile.TemporaryDirectory(dir=FOLDER) as scratch, torch.no_grad():
        names = ["inputs", "mask"]
        torch.onnx.export(
            MeanOfStates(model).eval(),
            (torch.full((1, 4), 1000), torch.ones(1, 4, dtype=torch.int64)),
            f"{scratch}/float.onnx",
            input_names=names,
            dynamic_axes={name: {1: "tokens"} for name in names},
            dynamo=False,
        )
        quantize_dynamic(
            f"{scratch}/float.onnx", onnx, ["MatMul"], per_channel=True, weight_type=QuantType.QInt8
        )


def write_model2vec() -> None:
    from model2vec.distill import distill

    if not MODEL2VEC.exists():
        teacher = snapshot_download(
            MINILM.checkpoint, allow_patterns=["*.json", "*.txt", "model.safetensors"]
        )
        distill(teacher).save_pretrained(MODEL2VEC)


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    workloads = {"gemma": GEMMA, "qwen": QWEN, "long": MODERNBERT}
    for part in sys.argv[1:] or [*workloads, "static"]:
        write_model2vec() if part == "static" else write_random_model(workloads[part])


if __name__ == "__main__":
    main()
