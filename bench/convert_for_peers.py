"""Converts the benchmark's checkpoints with the peers' own tools. Files that exist are kept.

usage: convert_for_peers.py                  everything
       convert_for_peers.py web              DistilBERT and MiniLM, for the browser
       convert_for_peers.py litert-torch OUT  int8 DistilBERT alone, printing the seconds that it took
"""

import sys
import time
from pathlib import Path

import litert_torch
import numpy as np
import torch
import transformers
from ai_edge_quantizer import quantizer, recipe
from ctranslate2.converters import TransformersConverter
from huggingface_hub import snapshot_download
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model
from workloads import DEBERTA, DISTILBERT, FOLDER, LENGTHS, MINILM, WORKLOADS, Workload

IMAGENET_STATISTICS = [[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]


class Answer(torch.nn.Module):
    """A checkpoint with the output that textlite's own file has: probabilities, or a sentence embedding."""

    def __init__(self, workload: Workload, attention: str) -> None:
        super().__init__()
        kind = {
            "text-classification": transformers.AutoModelForSequenceClassification,
            "image-classification": transformers.AutoModelForImageClassification,
            "feature-extraction": transformers.AutoModel,
        }[workload.task]
        self.model = kind.from_pretrained(
            workload.checkpoint, attn_implementation=attention, dtype=torch.float32
        )
        self.embeds = workload.task == "feature-extraction"
        self.eval()

    def forward(self, inputs: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
        if mask is None:  # pixels from 0 to 1, as textlite's file takes them
            mean, deviation = torch.tensor(IMAGENET_STATISTICS)[..., None, None]
            return self.model((inputs - mean) / deviation).logits.softmax(-1)
        result = self.model(inputs, attention_mask=mask)
        if not self.embeds:
            return result.logits.softmax(-1)
        return torch.nn.functional.normalize((result.last_hidden_state * mask[..., None]).sum(1))


def sample(tokens: int, batch: int, dtype: torch.dtype) -> tuple[torch.Tensor, ...]:
    mask = torch.ones(batch, tokens, dtype=dtype)
    mask[:, -1] = 0  # tracing drops a mask of all ones
    return torch.full((batch, tokens), 1000, dtype=dtype), mask


def write_onnx(workload: Workload) -> None:
    plain, fused = workload.file("plain.float32", "onnx"), workload.file("fused.float32", "onnx")
    names = ["inputs"] if workload.takes_images else ["inputs", "mask"]
    torch.onnx.export(
        Answer(workload, "eager"),
        (torch.zeros(1, 3, 224, 224),) if workload.takes_images else sample(16, 2, torch.int64),
        plain,
        input_names=names,
        dynamic_axes=None if workload.takes_images else {name: {0: "batch", 1: "tokens"} for name in names},
        dynamo=False,
    )
    sources = {"plain": plain}
    if not workload.takes_images:
        optimized = optimize_model(str(plain), "bert", num_heads=12, hidden_size=workload.width, opt_level=0)
        print(workload.name, {name: n for name, n in optimized.get_fused_operator_statistics().items() if n})
        optimized.save_model_to_file(str(fused))
        sources["fused"] = fused
    for variant, source in reversed(sources.items()):
        quantize_dynamic(
            source,
            workload.file(f"{variant}.int8-dynamic", "onnx"),
            per_channel=True,
            weight_type=QuantType.QUInt8 if workload.takes_images else QuantType.QInt8,
            extra_options={"DefaultTensorType": 1},
        )


def write_litert_torch(workload: Workload, tokens: int, float32: Path, int8: Path) -> None:
    litert_torch.convert(Answer(workload, "sdpa"), sample(tokens, 1, torch.int32)).export(str(float32))
    converter = quantizer.Quantizer(str(float32))
    converter.load_quantization_recipe(recipe.dynamic_wi8_afp32())
    converter.quantize().export_model(str(int8), overwrite=True)


def write_ctranslate2(workload: Workload) -> None:
    """It converts only the encoder, so a classifier's head is saved beside that."""
    folder = workload.file("int8-dynamic", "ctranslate2")
    TransformersConverter(workload.checkpoint).convert(str(folder), quantization="int8", force=True)
    weights = Answer(workload, "eager").model.state_dict()
    head = {name: value.numpy() for name, value in weights.items() if "classifier" in name}
    np.savez(folder / "head.npz", **head)


def write_random_deberta() -> None:
    torch.manual_seed(0)
    config = transformers.DebertaV2Config(
        hidden_size=DEBERTA.width,
        intermediate_size=DEBERTA.feed_forward,
        num_hidden_layers=DEBERTA.layers,
        num_attention_heads=12,
        vocab_size=8000,
        relative_attention=True,
        position_buckets=256,
        norm_rel_ebd="layer_norm",
        share_att_key=True,
        pos_att_type=["p2c", "c2p"],
        position_biased_input=False,
    )
    transformers.DebertaV2Model(config).save_pretrained(DEBERTA.checkpoint)


def main() -> None:
    if sys.argv[1:2] == ["litert-torch"]:
        start, output = time.perf_counter(), Path(sys.argv[2])
        write_litert_torch(DISTILBERT, 128, output.with_suffix(".float"), output)
        print(time.perf_counter() - start)
        return

    FOLDER.mkdir(exist_ok=True)
    for_web = sys.argv[1:] == ["web"]
    if not for_web:
        write_random_deberta()
    for workload in (MINILM, DISTILBERT) if for_web else WORKLOADS:
        if workload is not DEBERTA:  # the timed run is offline, and exports need more than the weights
            snapshot_download(workload.checkpoint, allow_patterns=["*.json", "*.txt"])
        if not workload.file("plain.int8-dynamic", "onnx").exists():
            write_onnx(workload)
        if not for_web and workload in (DISTILBERT, MINILM):  # it knows none of the others
            write_ctranslate2(workload)
        for tokens in LENGTHS if workload in (DISTILBERT, MINILM) else ():
            float32, int8 = (
                workload.file(f"torch{tokens}.{mode}", "tflite") for mode in ("float32", "int8-dynamic")
            )
            if not int8.exists():
                write_litert_torch(workload, tokens, float32, int8)


if __name__ == "__main__":
    main()
