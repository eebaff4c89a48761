"""Records what PyTorch's autograd and AdamW give for the tiny models of tests/support/gradient_cases.py.

.venv-torch/bin/python tools/make_gradient_fixtures.py [FAMILY...]
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers
from make_checkpoint_fixtures import NoCache, model_class
from sentence_transformers import SentenceTransformer
from transformers.core_model_loading import revert_weight_conversion

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support import checkpoint_cases, checkpoints, gradient_cases  # noqa: E402

# textlite adds its epsilon of 1e-8 before it corrects the second moment's bias, and PyTorch after.
FIRST_STEP_EPSILON = 1e-8 / 0.001**0.5


def output_of(model: Any, name: str, ids: Any, types: Any) -> Any:
    inputs = {
        "input_ids": torch.tensor(ids)[None],
        "attention_mask": torch.ones(1, len(ids), dtype=torch.long),
    }
    if name in gradient_cases.SENTENCE_MODELS:
        return model({**inputs, "token_type_ids": torch.tensor(types)[None]})["sentence_embedding"]
    case = checkpoint_cases.CASES[name]
    if case.takes_types:
        inputs["token_type_ids"] = torch.tensor(types)[None]
    return model(**inputs, **({"cache": NoCache()} if case.changes.get("pre_norm") else {}))[0]


def load(folder: Path, name: str) -> Any:
    if name in gradient_cases.SENTENCE_MODELS:
        model = SentenceTransformer(str(folder))
    else:
        model = model_class(checkpoint_cases.CASES[name]).from_pretrained(folder)
    for module in model.modules():
        if isinstance(module, torch.nn.Embedding):
            module.padding_idx = None  # a padding token inside a text learns as any other does
    for own, weight in model.named_parameters():
        weight.requires_grad_("embed_positions" not in own)  # RoFormer's angles
    return model.eval()


def loss_of(model: Any, name: str) -> Any:
    outputs = [output_of(model, name, ids, types).flatten() for ids, types in gradient_cases.texts(name)]
    return sum(
        torch.sin(torch.arange(len(output), dtype=torch.float64) + 1) @ output.double() for output in outputs
    )


def stored_gradients(model: Any, name: str) -> dict[str, Any]:
    """By the names and in the shapes of the checkpoint's files. None for a weight that has none."""
    if name in gradient_cases.SENTENCE_MODELS:
        weights = dict(model[0].auto_model.named_parameters())
        for index, module in list(enumerate(model))[1:]:
            weights |= {f"{index}_Dense/{own}": weight for own, weight in module.named_parameters()}
        return {own: weight.grad for own, weight in weights.items()}
    state = {own: weight.grad for own, weight in model.state_dict(keep_vars=True).items()}
    if name.startswith(("nomic_bert", "gte")):  # transformers renames and splits their weights
        state = revert_weight_conversion(model, state)
    return {own: state[own] for own in checkpoints.weight_shapes()[name]}


def rounded(value: Any) -> float:
    return float(f"{value.item():.6g}")


def record(folder: Path, name: str) -> dict[str, Any]:
    model = load(gradient_cases.write_model(folder, name), name)
    loss = loss_of(model, name)
    loss.backward()
    slopes = {}
    for own, gradient in stored_gradients(model, name).items():
        if gradient is not None:
            along = torch.tensor(gradient_cases.direction(own, gradient.shape))
            slopes[own] = [rounded((gradient * along).sum()), rounded(gradient.norm())]

    torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
    matrices = {module.weight for module in model.modules() if isinstance(module, torch.nn.Linear)}
    groups = [
        {"params": list(matrices), "weight_decay": gradient_cases.WEIGHT_DECAYS.get(name, 0)},
        {"params": [weight for weight in model.parameters() if weight not in matrices], "weight_decay": 0},
    ]
    torch.optim.AdamW(groups, lr=1e-3, eps=FIRST_STEP_EPSILON).step()
    # BigBird keeps to full attention once it has seen a short text.
    stepped = load(folder, name)
    stepped.load_state_dict(model.state_dict())
    return {"loss": rounded(loss), "loss_after_step": rounded(loss_of(stepped, name)), "slopes": slopes}


def main() -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        families = sys.argv[1:]
        records = json.loads(gradient_cases.FIXTURE.read_text()) if families else {}
        for name in gradient_cases.NAMES:
            if not families or name.split("+")[0] in families:
                records[name] = record(Path(scratch) / name, name)
    lines = [f'"{name}": {json.dumps(records[name])}' for name in gradient_cases.NAMES]
    gradient_cases.FIXTURE.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
