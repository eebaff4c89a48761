"""Quantizes other tools' float files with textlite and with ai-edge-quantizer, and compares their errors.

    .venv/bin/python bench/quantization_peer.py ../shared/models/tflite/*/*.tflite

Both calibrate on the same seeded inputs, and stock LiteRT runs both on other ones. An error is the length of
the outputs' difference from float's, as a share of float's. ai-edge-quantizer leaves in float whatever it
cannot quantize, so textlite gets --fallback-to-float only where it would otherwise refuse.
"""

import argparse
import contextlib
import io
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from ai_edge_quantizer import Quantizer, qtyping, recipe
from numpy.typing import NDArray

BINARY = Path(__file__).resolve().parents[1] / "build" / "textlite"
MODES = ["fp16", "int8-dynamic", "int4", "int8", "int8x16"]
SAMPLES = 64
LARGE_SAMPLES = 8
LARGE_INPUT = 100_000
LARGEST_ID = 15

Feed = dict[str, NDArray[Any]]


class Runner:
    """Runs each signature, or the one graph of a file that has none."""

    def __init__(self, model: Path) -> None:
        self.interpreter = Interpreter(str(model), num_threads=1)
        self.interpreter.allocate_tensors()
        signatures = self.interpreter.get_signature_list()
        self.keys: list[str | None] = [key for key in signatures if signatures[key]["outputs"]] or [None]

    def inputs(self, key: str | None) -> dict[str, Any]:
        if key is None:
            return {detail["name"]: detail for detail in self.interpreter.get_input_details()}
        return dict(self.interpreter.get_signature_runner(key).get_input_details())

    def run(self, key: str | None, feed: Feed) -> list[NDArray[np.float64]]:
        details = self.inputs(key)
        stored = {name: to_stored(value, details[name]) for name, value in feed.items()}
        if key is not None:
            runner = self.interpreter.get_signature_runner(key)
            outputs = runner.get_output_details()
            return [to_real(value, outputs[name]) for name, value in sorted(runner(**stored).items())]
        for name, value in stored.items():
            self.interpreter.set_tensor(details[name]["index"], value)
        self.interpreter.invoke()
        return [
            to_real(self.interpreter.get_tensor(d["index"]), d) for d in self.interpreter.get_output_details()
        ]

    def run_all(self, feeds: dict[str | None, list[Feed]]) -> NDArray[np.float64]:
        return np.concatenate([part for key in feeds for feed in feeds[key] for part in self.run(key, feed)])


def to_stored(value: NDArray[Any], detail: dict[str, Any]) -> NDArray[Any]:
    scale, zero_point = detail["quantization"]
    if not scale or detail["dtype"] == np.float32:
        return value
    limits = np.iinfo(detail["dtype"])
    return np.clip(np.round(value / scale) + zero_point, limits.min, limits.max).astype(detail["dtype"])


def to_real(value: NDArray[Any], detail: dict[str, Any]) -> NDArray[np.float64]:
    scale, zero_point = detail["quantization"]
    real = value.astype(np.float64).ravel()
    return (real - zero_point) * scale if scale and value.dtype != np.float32 else real


def made_up_feeds(path: Path, runner: Runner, seed: int) -> dict[str | None, list[Feed]]:
    """Ids run over the largest table, where the model is a plain lookup; floats run from 0 to 1."""
    model = schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)
    rows = max(
        (t.shape[0] for t in model.subgraphs[0].tensors if t.shape is not None and len(t.shape) == 2),
        default=0,
    )
    takes_ids = rows >= 1000
    is_large = any(np.prod(d["shape"]) > LARGE_INPUT for d in runner.interpreter.get_input_details())
    count = LARGE_SAMPLES if is_large else SAMPLES
    random = np.random.default_rng(seed)

    def value(detail: dict[str, Any]) -> NDArray[Any]:
        if takes_ids or detail["dtype"] != np.float32:
            return random.integers(0, rows if takes_ids else LARGEST_ID, detail["shape"]).astype(
                detail["dtype"]
            )
        return random.random(detail["shape"], np.float32)

    return {
        key: [{name: value(detail) for name, detail in runner.inputs(key).items()} for _ in range(count)]
        for key in runner.keys
    }


def quantize_ours(binary: Path, source: Path, mode: str, calibration: Path, output: Path) -> str:
    """A mark for the table, or the error."""
    arguments = ["quantize", source, output, "--quantize", mode, "--calibration-dataset", calibration]
    # With other rows to check on, all of the calibration set calibrates, as it does for the peer.
    arguments += ["--data", calibration.with_name("tests.jsonl"), "--max-drop", "100"]
    command = [str(part) for part in (binary, *arguments)]
    result = subprocess.run(command, capture_output=True, text=True)
    if "has no integer" not in result.stderr:
        return result.stderr if result.returncode else ""
    subprocess.run([*command, "--fallback-to-float"], capture_output=True, check=True)
    return "*"


def quantize_theirs(source: Path, mode: str, feeds: dict[str | None, list[Feed]], output: Path) -> None:
    quantizer = Quantizer(bytearray(source.read_bytes()))
    everything = qtyping.TFLOperationName.ALL_SUPPORTED
    if mode == "fp16":
        halves = qtyping.TensorQuantizationConfig(num_bits=16, dtype=qtyping.TensorDataType.FLOAT)
        config = qtyping.OpQuantizationConfig(weight_tensor_config=halves, explicit_dequantize=True)
        quantizer.update_quantization_recipe(".*", everything, config, "float_casting")
    else:
        recipes = {
            "int8-dynamic": recipe.dynamic_wi8_afp32,
            "int4": recipe.dynamic_wi4_afp32,
            "int8": recipe.static_wi8_ai8,
            "int8x16": recipe.static_wi8_ai16,
        }
        quantizer.load_quantization_recipe(recipes[mode]())
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        ranges = quantizer.calibrate(feeds, num_threads=1) if quantizer.need_calibration else None
        output.write_bytes(quantizer.quantize(ranges).quantized_model)


def compare_file(binary: Path, source: Path, folder: Path) -> list[str]:
    runner = Runner(source)
    calibration, tests = made_up_feeds(source, runner, 1), made_up_feeds(source, runner, 2)
    for name, rows in {"calibration": calibration, "tests": tests}.items():
        lines = [
            json.dumps(feed, default=np.ndarray.tolist) + "\n" for feeds in rows.values() for feed in feeds
        ]
        (folder / f"{name}.jsonl").write_text("".join(lines))
    expected = runner.run_all(tests)

    def describe(model: Path) -> str:
        error = np.linalg.norm(Runner(model).run_all(tests) - expected) / max(
            float(np.linalg.norm(expected)), 1e-30
        )
        return f"{100 * error:.3g} ({model.stat().st_size / source.stat().st_size:.2f})"

    cells = []
    for mode in MODES:
        ours, theirs = folder / f"ours-{mode}.tflite", folder / f"theirs-{mode}.tflite"
        mark = quantize_ours(binary, source, mode, folder / "calibration.jsonl", ours)
        if len(mark) > 1:
            raise ValueError(mark)
        try:
            quantize_theirs(source, mode, calibration, theirs)
            peer = describe(theirs)
        except Exception:  # whatever stops the peer is a result
            peer = "fails"
        cells.append(f"{describe(ours)}{mark} / {peer}")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--binary", type=Path, default=BINARY)
    given = parser.parse_args()
    print("Error in % (share of the float size): textlite / ai-edge-quantizer. * is with the fallback.\n")
    print("| file |", " | ".join(MODES), "|\n|---" + "|--:" * len(MODES) + "|")
    for source in given.models:
        with tempfile.TemporaryDirectory() as folder:
            try:
                cells = compare_file(given.binary, source, Path(folder))
            except (RuntimeError, ValueError) as error:
                cells = [f"skipped: {str(error).strip().splitlines()[-1][-90:]}"]
            print("|", " | ".join([source.stem, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
