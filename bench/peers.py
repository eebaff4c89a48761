"""Each peer runtime, on one thread, behind one interface: a function from inputs to the first output."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
import onnxruntime
import openvino
from ai_edge_litert.interpreter import Interpreter
from workloads import Workload

Inputs = list[Any]
Runner = Callable[[Inputs], Any]


def litert(path: Path) -> Runner:
    interpreter = Interpreter(str(path), num_threads=1)
    interpreter.allocate_tensors()
    inputs, output = interpreter.get_input_details(), interpreter.get_output_details()[0]

    shape = tuple(inputs[0]["shape"])

    def run(values: Inputs) -> Any:
        nonlocal shape
        if values[0].ndim == 4:
            values = [values[0].transpose(0, 2, 3, 1)]
        elif len(inputs) == 3:
            values = [*values, np.zeros_like(values[0])]
        if values[0].shape != shape:
            shape = values[0].shape
            for detail in inputs:
                interpreter.resize_tensor_input(detail["index"], shape)
            interpreter.allocate_tensors()
        for detail, value in zip(inputs, values, strict=True):
            interpreter.set_tensor(detail["index"], value.astype(detail["dtype"]))
        interpreter.invoke()
        return interpreter.get_tensor(output["index"])

    return run


def onnx_runtime(path: Path) -> Runner:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    inputs = [(entry.name, np.int32 if "int32" in entry.type else None) for entry in session.get_inputs()]
    return lambda values: session.run(
        None, {name: np.asarray(value, dtype) for (name, dtype), value in zip(inputs, values, strict=True)}
    )[0]


def open_vino(path: Path, shapes: list[Any] | None, compress: bool = False) -> Runner:
    core = openvino.Core()
    model = core.read_model(path)
    if shapes:
        model.reshape(dict(enumerate(map(list, shapes))))
    settings = {"INFERENCE_NUM_THREADS": 1, "PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32"}
    if compress:  # OpenVINO's own dynamic int8
        import nncf

        nncf.disable_logging()
        model = nncf.compress_weights(model, mode=nncf.CompressWeightsMode.INT8_SYM)
        settings["DYNAMIC_QUANTIZATION_GROUP_SIZE"] = 128
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    return lambda values: request.infer(values, share_inputs=True)[0]


def c_translate(folder: Path) -> Runner:
    encoder = ctranslate2.Encoder(str(folder), compute_type="int8", intra_threads=1)
    head = dict(np.load(folder / "head.npz"))

    def run(values: Inputs) -> Any:
        ids, mask = values
        rows = [row[:length] for row, length in zip(ids.tolist(), mask.sum(1), strict=True)]
        hidden = np.asarray(encoder.forward_batch(rows).last_hidden_state)
        if not head:
            return np.einsum("btw,bt->bw", hidden, mask.astype(np.float32))
        pooled = np.maximum(hidden[:, 0] @ head["pre_classifier.weight"].T + head["pre_classifier.bias"], 0)
        return np.exp(pooled @ head["classifier.weight"].T + head["classifier.bias"])

    return run


def other_peers(
    workload: Workload, mode: str, shapes: list[Any] | None
) -> Iterator[tuple[str, Callable[[], Runner]]]:
    """Every way to run a model but textlite's own file, by name, each with a function that loads it."""
    if shapes and (path := workload.file(f"torch{shapes[0][1]}.{mode}", "tflite")).exists():
        yield "LiteRT, litert-torch's file", partial(litert, path)
    for variant in ("plain", "fused"):
        if (path := workload.file(f"{variant}.{mode}", "onnx")).exists():
            yield f"ONNX Runtime, {variant}", partial(onnx_runtime, path)
    if (path := workload.file(mode, "ctranslate2")).exists():
        yield "CTranslate2", partial(c_translate, path)
    yield "OpenVINO", partial(open_vino, workload.file(f"plain.{mode}", "onnx"), shapes)
    if mode == "float32" or workload.takes_images:
        return
    in_float = workload.file("plain.float32", "onnx")
    # Its dynamic quantization of rows needs VNNI, and without that its float32 is its fastest.
    if "vnni" in Path("/proc/cpuinfo").read_text() and os.environ.get("ONEDNN_MAX_CPU_ISA") != "AVX2":
        yield "OpenVINO, NNCF", partial(open_vino, in_float, shapes, True)
    else:
        yield "OpenVINO, float32", partial(open_vino, in_float, shapes)
