"""Records what transformers, sentence-transformers, PEFT and SetFit save and answer.

    .venv-torch/bin/python tools/make_library_fixtures.py

The cases are those of tests/support/library_cases.py. Each answer comes from the library, after it has
loaded the very folder that the tests write.
"""

import copy
import json
import os
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import peft
import torch
import transformers
from sentence_transformers import CrossEncoder, SentenceTransformer
from setfit import SetFitModel

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support import checkpoints  # noqa: E402
from support import library_cases as cases  # noqa: E402

Files = dict[str, bytes]

OUTPUT_NAMES = ("last_hidden_state", "logits", "start_logits", "end_logits")
THREE = np.arange(24) % 3
TARGETS = {
    "two": THREE % 2,
    "three": THREE,
    "gaps": np.array([1, 3, 4])[THREE],
    "strings": np.array(cases.NAMES)[THREE],
    "objects": np.array(cases.NAMES, object)[THREE],
    "several": np.array([[1, 0, 0], [0, 1, 1], [1, 1, 0]])[THREE],
    "constant": np.array([[1, 0, 0], [1, 1, 0], [1, 1, 0]])[THREE],
}


def classify(name: str) -> Any:
    folder = cases.write_config_case(Path("config") / name, name)
    answers = transformers.pipeline("text-classification", str(folder), top_k=None)(cases.TEXTS)
    return [{entry["label"]: entry["score"] for entry in answer} for answer in answers]


def embed(name: str) -> Any:
    model = SentenceTransformer(str(cases.write_embedder(Path("embedder") / name, name)))
    texts, pairs = (model.encode(some, batch_size=1) for some in [cases.TEXTS, cases.PAIRS])
    return {"embeddings": texts.tolist(), "similarities": model.similarity_pairwise(texts, pairs).tolist()}


def rank(name: str) -> Any:
    model = CrossEncoder(str(cases.write_cross_encoder(Path("cross") / name, name)))
    return (
        model.predict(list(zip(cases.TEXTS, cases.PAIRS, strict=True))).reshape(len(cases.TEXTS), -1).tolist()
    )


def load_base(case: Any) -> Any:
    labels = {"num_labels": 4} if "Classification" in case.head else {}
    model = getattr(transformers, f"AutoModel{case.head}").from_pretrained(
        "base", ignore_mismatched_sizes=True, **labels
    )
    if case.added_tokens:
        model.resize_token_embeddings(model.config.vocab_size + case.added_tokens)
    return model


def adapt(name: str, files: Files) -> Any:
    """Noise stands in for training."""
    case = cases.ADAPTER_CASES[name]
    cases.write_base(Path("base"), name)
    torch.manual_seed(0)
    model = peft.get_peft_model(load_base(case), peft.LoraConfig(r=2, lora_alpha=5, **case.options))
    for parameter in model.parameters():
        if parameter.requires_grad:
            parameter += 0.15 * torch.randn_like(parameter)
    model.save_pretrained(f"lora/{name}")
    config = Path(f"lora/{name}/adapter_config.json")
    # PEFT keeps its targets in a set, and has switched `fan_in_fan_out` off for these layers.
    targets = sorted(model.peft_config["default"].target_modules)
    checkpoints.edit_json(
        config, target_modules=targets, fan_in_fan_out=case.options.get("fan_in_fan_out", False)
    )
    for path in [config, config.with_name("adapter_model.safetensors")]:
        files[str(path)] = path.read_bytes()

    ids = checkpoints.token_row(7)[0]
    if case.added_tokens:
        ids[3] = len(checkpoints.TOKENS)
    outputs = peft.PeftModel.from_pretrained(load_base(case), f"lora/{name}").eval()(
        input_ids=torch.tensor(ids[None])
    )
    return {
        "ids": ids.tolist(),
        "outputs": {key: outputs[key].tolist() for key in OUTPUT_NAMES if key in outputs},
    }


def fit(name: str, files: Files) -> Any:
    options, targets = (cases.SETFIT_CASES | cases.REFUSED_SETFIT_CASES)[name]
    torch.manual_seed(0)
    model = SetFitModel.from_pretrained(str(cases.write_setfit_body(Path("body"))), **copy.deepcopy(options))
    if targets:
        words = checkpoints.WORDS.split()
        model.model_head.fit(
            model.encode([" ".join(words[row : row + 3]) for row in range(24)]), TARGETS[targets]
        )
    if name == "old-ovr":
        model.model_head.multi_class = "ovr"
    model.create_model_card = lambda path, **_: Path(path, "README.md").touch()
    model.save_pretrained("saved")
    folder = cases.write_setfit_body(Path("setfit") / name)
    for file in ["model_head.pkl", "config_setfit.json"]:
        files[str(folder / file)] = Path("saved", file).replace(folder / file).read_bytes()

    model = SetFitModel.from_pretrained(str(folder))
    if name == "old-ovr":  # what predict_proba called while scikit-learn still had that setting
        model.model_head.predict_proba = model.model_head._predict_proba_lr
    scores = np.asarray(model.predict_proba(cases.TEXTS, as_numpy=True))
    return {
        # A MultiOutputClassifier gives each label's absence too.
        "scores": (scores[..., 1] if scores.ndim == 3 else scores).tolist(),
        "predictions": np.asarray(model.predict(cases.TEXTS, as_numpy=True)).tolist(),
    }


def main() -> None:
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    files: Files = {}
    with torch.no_grad(), tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        answers = {
            "config": {name: classify(name) for name in cases.CONFIG_CASES},
            "embedder": {name: embed(name) for name in cases.EMBEDDER_CASES},
            "cross-encoder": {name: rank(name) for name in cases.CROSS_ENCODER_CASES},
            "lora": {name: adapt(name, files) for name in cases.ADAPTER_CASES},
            "setfit": {name: fit(name, files) for name in cases.SETFIT_CASES | cases.REFUSED_SETFIT_CASES},
        }
    files |= {f"answers/{kind}.json": json.dumps(some).encode() for kind, some in answers.items()}
    with zipfile.ZipFile(cases.ARCHIVE, "w") as archive:
        for name, contents in files.items():
            archive.writestr(zipfile.ZipInfo(name), contents, zipfile.ZIP_DEFLATED)
    print(f"Wrote {cases.ARCHIVE} ({cases.ARCHIVE.stat().st_size} bytes)")


if __name__ == "__main__":
    main()
