"""Records PyTorch's answers for the export tests, so that `make test` needs no PyTorch.

    .venv-torch/bin/python tools/make_checkpoint_fixtures.py [FAMILY...]

For each tiny model of tests/support/checkpoint_cases.py, it stores the weights' names and shapes, and the
outputs that transformers gives after loading the very folder that the tests write. It also stores the logits
of one real checkpoint. Given families, it records only theirs, and keeps the rest.
"""

import copy
import io
import json
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from safetensors import safe_open
from sentence_transformers import CrossEncoder, SentenceTransformer

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support import chat_models, checkpoint_cases, checkpoints  # noqa: E402

Arrays = dict[str, NDArray[Any]]
Shapes = dict[str, list[int]]

OUTPUT_NAMES = ("last_hidden_state", "logits", "start_logits", "end_logits")
REAL_CHECKPOINT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
REVIEW = "The plot wanders and the jokes fall flat, yet the two leads are so warm that I left smiling. "
REAL_TEXTS = ["", "Dull.", "A charming and often affecting journey", REVIEW, REVIEW * 5, REVIEW * 30]


class NoCache:
    """FlauBERT with `pre_norm` indexes its cache, which the one that transformers 5 makes does not allow."""

    def get_seq_length(self) -> int:
        return 0

    def __getitem__(self, layer: int) -> None:
        return None


def model_class(case: Any) -> Any:
    return getattr(transformers, case.config["architectures"][0])


def saved_shapes(case: Any, folder: Path) -> Shapes:
    """The weights that transformers itself saves for such a model."""
    checkpoints.write_json(folder / "config.json", case.config)
    model_class(case)(transformers.AutoConfig.from_pretrained(folder)).save_pretrained(folder)
    with safe_open(folder / "model.safetensors", "numpy") as weights:
        names = [name for name in weights.offset_keys() if not name.endswith("num_batches_tracked")]
        return {name: weights.get_slice(name).get_shape() for name in sorted(names)}


def row_inputs(case: Any, row: int) -> dict[str, torch.Tensor]:
    if case.family == "resnet":
        return {"pixel_values": torch.tensor(checkpoints.normalized(checkpoints.pictures()[row : row + 1]))}
    ids, types = checkpoints.token_row(case.lengths[row])
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
    if case.takes_types:
        inputs["token_type_ids"] = types
    shape = (1, 1, -1) if case.task == "multiple-choice" else (1, -1)
    return {name: torch.tensor(values).reshape(shape) for name, values in inputs.items()}


def case_outputs(case: Any, folder: Path) -> Arrays:
    model, loading = model_class(case).from_pretrained(folder, output_loading_info=True)
    invented = [name for name in loading["missing_keys"] if not name.endswith("num_batches_tracked")]
    if invented:
        raise RuntimeError(f"{case.name}: transformers invented {invented}")
    options = {"cache": NoCache()} if case.changes.get("pre_norm") else {}
    outputs: Arrays = {}
    for row in range(3):
        # A copy, because BigBird keeps to full attention once it has seen a short text.
        result = copy.deepcopy(model)(**row_inputs(case, row), **options)
        outputs |= {
            f"{case.name}/{row}/{name}": result[name][0].numpy() for name in OUTPUT_NAMES if name in result
        }
    return outputs


def chat_model_outputs(scratch: Path, shapes: Shapes) -> Arrays:
    embedder = SentenceTransformer(str(chat_models.write_embedder(scratch / "embedder", shapes)))
    ranker = CrossEncoder(str(chat_models.write_cross_encoder(scratch / "ranker", shapes)))
    folder = chat_models.write_language_model(scratch / "original", shapes)
    original = transformers.AutoModelForCausalLM.from_pretrained(folder)
    answers = [chat_models.TOKENS.index(word) for word in ["no", "yes"]]
    logits = [
        original(torch.tensor([chat_models.chat_ids(*pair)])).logits[0, -1] for pair in chat_models.PAIRS
    ]
    outputs = {
        "queries": embedder.encode(chat_models.TEXTS, prompt_name="query"),
        "documents": embedder.encode(chat_models.TEXTS),
        "cross-encoder": ranker.predict(chat_models.PAIRS),
        "instructed": ranker.predict(chat_models.PAIRS, prompt="Say no"),
        "original": torch.stack(logits)[:, answers].softmax(-1)[:, 1],
    }
    return {f"qwen3/{name}": np.asarray(values) for name, values in outputs.items()}


def tiny_model_outputs(scratch: Path, families: list[str]) -> Arrays:
    arrays: Arrays = {}
    shapes: dict[str, Shapes] = checkpoints.weight_shapes() if families else {}
    for name, case in checkpoint_cases.CASES.items():
        if families and case.family not in families:
            continue
        shapes[name] = saved_shapes(case, scratch / "saved" / name)
        arrays |= case_outputs(case, checkpoints.write_case(scratch / name, case, shapes[name]))
    if not families or "qwen3" in families:
        arrays |= chat_model_outputs(scratch, shapes["qwen3+feature-extraction"])
    for name in [] if families else checkpoint_cases.SENTENCE_CASES:
        folder = checkpoints.write_sentence_model(scratch / name, name, shapes["bert+feature-extraction"])
        arrays[f"sentences/{name}"] = np.asarray(
            SentenceTransformer(str(folder)).encode(checkpoint_cases.SENTENCES)
        )
    arrays["shapes"] = np.frombuffer(json.dumps(shapes).encode(), np.uint8)
    return arrays


def real_model_outputs() -> Arrays:
    tokenizer = transformers.AutoTokenizer.from_pretrained(REAL_CHECKPOINT)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(REAL_CHECKPOINT)
    arrays = {}
    for index, text in enumerate(REAL_TEXTS):
        ids = tokenizer(text, truncation=True, return_tensors="pt")["input_ids"]
        arrays[f"sst2/{index}/input_ids"] = ids[0].numpy()
        arrays[f"sst2/{index}/logits"] = model(ids).logits[0].numpy()
    return arrays


def save_without_dates(path: Path, arrays: Arrays) -> None:
    """As numpy.savez_compressed, but the same arrays give the same bytes."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            buffer = io.BytesIO()
            np.save(buffer, array)
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), buffer.getvalue(), zipfile.ZIP_DEFLATED)


def main() -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with torch.no_grad(), tempfile.TemporaryDirectory() as scratch:
        families = sys.argv[1:]
        others = checkpoints.fixture() if families else real_model_outputs()
        save_without_dates(checkpoints.FIXTURE, others | tiny_model_outputs(Path(scratch), families))
    print(f"Wrote {checkpoints.FIXTURE} ({checkpoints.FIXTURE.stat().st_size} bytes)")


if __name__ == "__main__":
    main()
