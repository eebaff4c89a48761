"""`quantize` on files that other tools wrote."""

import copy

import numpy as np
import pytest
from ai_edge_litert.schema_py_generated import QuantizationParametersT, SignatureDefT, TensorMapT
from support import mediapipe_tasks
from support.checkpoints import generator
from support.cli import ROOT, error_of, textlite
from support.corpora import tickets, write_csv
from support.data import shared
from support.litert import LiteRT, operator_names, read_model, run_litert, write_model
from support.quantized import (
    SCHEMES,
    dense_graph,
    float_arithmetic,
    lookup_graph,
    operands,
    quantize,
    relative_error,
    write_json_lines,
    write_texts,
)
from support.small_graphs import Op, SmallGraph, Tensor, constant, fed, options

# Each file, and the ids that it takes; 0 for floats.
FILES = {
    "other/bmm_constant_input": 0,
    "other/constant_tensor_and_buffer_only_sharing_weight_fcs": 0,
    "other/conv_fc_mnist": 0,
    "other/duplicated_tensor_names": 0,
    "other/embedding_lookup": 16,
    "other/mobilenet_v1_025_toco_float": 0,
    "other/reshape_with_empty_shape": 9,
    "other/resnet8_float": 0,
    "other/toy_transformer_two_signatures": 15,
    "other/weight_sharing_fcs": 0,
    "text/avgword_embedder": 10000,
    "text/avgword_label_classifier": 10000,
    "text/avgword_regex_classifier": 10000,
    "text/comment_spam": 2000,
    "text/imdb_toco_float_ids": 10000,
    "text/movie_review_no_metadata": 10000,
    "text/sms_keras3_float": 5000,
}


def made_up(model, ids, seed):
    random, takes_floats = generator(seed), ids < 1000
    return {
        name: random.uniform(size=detail["shape"]).round(2)
        if detail["dtype"] == np.float32 and takes_floats
        else random.randint(ids, size=detail["shape"])
        for name, detail in model.inputs.items()
    }


def outline(path):
    """What must survive."""
    model = read_model(path)

    def port(graph, index):
        tensor = model.subgraphs[graph].tensors[index]
        shapes = [None if shape is None else list(shape) for shape in (tensor.shape, tensor.shapeSignature)]
        return tensor.name, tensor.type, shapes[1] or shapes[0] or []

    return {
        "ports": [
            [port(index, i) for i in [*g.inputs, *g.outputs]] for index, g in enumerate(model.subgraphs)
        ],
        "signatures": [
            (s.signatureKey, [(p.name, port(s.subgraphIndex, p.tensorIndex)) for p in s.inputs + s.outputs])
            for s in model.signatureDefs or []
        ],
        "metadata": {
            entry.name: np.array(model.buffers[entry.buffer].data).tolist()
            for entry in model.metadata or []
            if entry.name != b"min_runtime_version"
        },
    }


@pytest.mark.models
@pytest.mark.parametrize("name", FILES)
def test_every_float_file_in_every_mode(tmp_path, name):
    source = shared(f"models/tflite/{name}.tflite")
    reference = LiteRT(source)
    samples = [made_up(reference, FILES[name], seed) for seed in range(4 if "mobilenet" in name else 16)]
    calibration = write_json_lines(tmp_path / "inputs.jsonl", samples)
    expected = np.concatenate([value.ravel() for value in reference.run(samples[0]).values()])
    for scheme, flags in SCHEMES.items():
        output = tmp_path / f"{scheme}.tflite"
        if "toy_transformer" in name and scheme in ("int8", "int8x16"):
            message = error_of("quantize", source, output, *flags, "--calibration-dataset", calibration)
            assert "SIN" in message and "--fallback-to-float" in message
            flags = [*flags, "--fallback-to-float"]
        quantize(source, output, *flags, "--calibration-dataset", calibration)
        assert outline(output) == outline(source), scheme
        actual = np.concatenate([value.ravel() for value in LiteRT(output).run(samples[0]).values()])
        if "mobilenet" in name and scheme != "fp16":
            # On noise it has no answer to keep; the benchmark beside ai-edge-quantizer judges its error.
            assert actual.shape == expected.shape and actual.max() > 5 * actual.mean(), scheme
            continue
        assert relative_error(expected, actual) < {"fp16": 0.02, "int4": 0.6}.get(scheme, 0.3), scheme


@pytest.mark.models
@pytest.mark.parametrize("scheme", SCHEMES)
def test_mediapipe_still_finds_its_metadata_and_packed_files(tmp_path, texts, output, scheme):
    source, text = shared("models/tflite/text/avgword_regex_classifier.tflite"), "what a very good film"
    quantize(source, output, *SCHEMES[scheme], "--calibration-dataset", texts)
    expected = mediapipe_tasks.classify(source, [text])[0]
    assert mediapipe_tasks.classify(output, [text])[0] == pytest.approx(expected, abs=0.05)


@pytest.mark.models
@pytest.mark.parametrize("scheme", ["fp16", "int8-dynamic", "int4", "int8-fallback"])
def test_custom_operators_still_run_on_mediapipe(tmp_path, output, scheme):
    texts = write_texts(tmp_path / "short.txt", ["a", "b", "c", "d"])  # the model takes nothing longer
    source, text = shared("models/tflite/text/sentencepiece_ragged_embedder.tflite"), "a"
    quantize(source, output, *SCHEMES[scheme], "--calibration-dataset", texts)
    expected = np.array(mediapipe_tasks.embed(source, [text])[0])
    assert relative_error(expected, mediapipe_tasks.embed(output, [text])[0]) < 0.3  # ids enter as values


@pytest.mark.models
def test_each_signature_is_calibrated_on_the_lines_that_fit_it(tmp_path, output):
    source = shared("models/tflite/other/weight_sharing_fcs.tflite")
    (name,) = LiteRT(source).inputs
    rows = [
        {name: batch * generator(row).uniform(size=(batch, 8, 16))} for batch in (1, 2) for row in range(8)
    ]
    flags = [
        "--inputs-type",
        "int8",
        "--calibration-dataset",
        write_json_lines(tmp_path / "both.jsonl", rows),
    ]
    quantize(source, output, "--quantize", "int8", *flags)
    scales = [g.tensors[g.inputs[0]].quantization.scale[0] for g in read_model(output).subgraphs]
    assert scales == pytest.approx([1 / 255, 2 / 255], rel=0.02)


@pytest.mark.models
def test_a_recorded_range_that_calibration_refutes_is_dropped(tmp_path, output):
    source = shared("models/tflite/other/mobilenet_v1_025_toco_float.tflite")  # says 0 to 255
    rows = [{"input": generator(row).randint(-1, 2, (1, 224, 224, 3))} for row in range(4)]
    flags = ["--inputs-type", "int8", "--calibration-dataset", write_json_lines(tmp_path / "in.jsonl", rows)]
    quantize(source, output, "--quantize", "int8", *flags)
    assert LiteRT(output).inputs["input"]["quantization"][0] == pytest.approx(2 / 255)


@pytest.mark.models
def test_a_free_batch_survives(output):
    source = shared("models/tflite/text/avgword_embedder.tflite")
    quantize(source, output, "--quantize", "int8-dynamic")
    assert output.stat().st_size < 0.6 * source.stat().st_size
    feeds = dict.fromkeys(LiteRT(source).inputs, generator("ids").randint(10000, size=(3, 256)))
    (expected,), (actual,) = run_litert(source, feeds).values(), run_litert(output, feeds).values()
    assert actual.shape == (3, 16) and relative_error(expected, actual) < 0.02


@pytest.mark.models
@pytest.mark.parametrize(
    "name", ["other/resnet8_int8", "text/language_detector", "text/spam_toco_uint8_hybrid"]
)
def test_a_quantized_file_is_refused(output, name):
    source = shared(f"models/tflite/{name}.tflite")
    assert "already quantized" in error_of("quantize", source, output, "--quantize", "int8-dynamic")
    assert not output.exists()


@pytest.mark.parametrize("target", ["mediapipe", "litert"])
def test_a_trained_ngram_model_is_refused(tmp_path, output, target):
    source = tmp_path / "trained.tflite"
    textlite("train", write_csv(tmp_path / "tickets.csv", tickets(2)), source, "--target", target)
    assert "--max-size" in error_of("quantize", source, output, "--quantize", "int4")
    assert not output.exists()


@pytest.mark.parametrize(
    ("width", "mode", "outlier", "bytes_in_row", "error"),
    [
        (7, "int8-dynamic", 1, 14, 0.001),  # float16
        (16, "int4", 1, 16, 0.02),  # int8 with one scale
        (16, "int4", 1000, 20, 0.12),  # which one large row would ruin
    ],
)
def test_a_table_of_short_rows_gets_the_finest_format_of_its_size(
    tmp_path, output, width, mode, outlier, bytes_in_row, error
):
    table = generator("table").standard_normal((4000, width))
    table[0] *= outlier
    quantize(lookup_graph(tmp_path / "in.tflite", table), output, "--quantize", mode)
    assert output.stat().st_size == pytest.approx(4000 * bytes_in_row, abs=2000)
    found = run_litert(output, {"in0": np.arange(4000)})["out0"]
    assert relative_error(table[1:], found[1:]) < error


def test_an_unknown_operator_passes_through_but_cannot_be_calibrated(tmp_path, vectors, output):
    source = dense_graph(tmp_path / "in.tflite", [("ELU", None), ("MyOperator", b"its options")])
    assert "--max-drop 100" in error_of("quantize", source, output, "--quantize", "int8-dynamic")
    assert not output.exists()
    assert quantize(source, output, "--quantize", "int8-dynamic", "--max-drop", 100)["checked"] is False
    model = read_model(output)
    assert operator_names(model) == ["FULLY_CONNECTED", "ELU", "MyOperator"]
    assert bytes(model.subgraphs[0].operators[2].customOptions) == b"its options"
    message = error_of(
        "quantize", source, output, *SCHEMES["int8-fallback"], "--calibration-dataset", vectors
    )
    assert "calibration" in message and "ELU" in message


RESPELT = {
    "NEG": [("NEG", None)],
    "SQRT": [("ABS", None), ("SQRT", None)],
    "SQUARE": [("SQUARE", None)],
    "POW": [("POW", None, constant(np.float32(3)))],
    "DIV": [("DIV", options("Div"), constant(np.float32(-4)))],
    "ADD_N": [("ADD_N", None, *[constant(np.full((1, 32), value, "float32")) for value in (1, 2)])],
    "L2_NORMALIZATION": [("L2_NORMALIZATION", options("L2Norm"))],
    "SQUARED_DIFFERENCE": [("SQUARED_DIFFERENCE", None, constant(np.float32(0.5)))],
}


@pytest.mark.parametrize("name", RESPELT)
def test_operators_without_integer_kernels_are_respelt(tmp_path, vectors, output, name):
    source = dense_graph(tmp_path / "in.tflite", RESPELT[name])
    quantize(source, output, "--quantize", "int8x16", "--calibration-dataset", vectors)
    assert not float_arithmetic(output)
    feeds = {"in0": generator(0).uniform(size=(1, 32))}
    assert relative_error(run_litert(source, feeds)["out0"], run_litert(output, feeds)["out0"]) < 0.05


def test_ranges_in_the_file_need_no_calibration(tmp_path, output):
    model = read_model(dense_graph(tmp_path / "in.tflite"))
    graph = model.subgraphs[0]
    for index, (low, high) in {graph.inputs[0]: (0, 2.55), graph.outputs[0]: (-5.1, 5.1)}.items():
        recorded = graph.tensors[index].quantization = QuantizationParametersT()
        recorded.min, recorded.max = [low], [high]
    source = write_model(model, tmp_path / "in.tflite")
    quantize(source, output, "--quantize", "int8", "--inputs-type", "int8", "--outputs-type", "int8")
    assert operands(output) == [("FULLY_CONNECTED", ["int8", "int8", "int32", "int8"])]
    result = LiteRT(output)
    assert result.inputs["in0"]["quantization"] == pytest.approx((0.01, -128))
    assert result.outputs["out0"]["quantization"][0] == pytest.approx(0.04)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_nan_weights_are_named(tmp_path, vectors, output, scheme):
    weights = np.ones((32, 32))
    weights[5, 7] = np.nan
    source = dense_graph(tmp_path / "in.tflite", weights=weights)
    message = error_of("quantize", source, output, *SCHEMES[scheme], "--calibration-dataset", vectors)
    assert "NaN" in message and "tensor1" in message and not output.exists()


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_channel_of_zeros_is_fine(tmp_path, vectors, output, scheme):
    weights = np.eye(32)
    weights[4] = 0
    source = dense_graph(tmp_path / "in.tflite", weights=weights)
    quantize(source, output, *SCHEMES[scheme], "--calibration-dataset", vectors)
    feeds = {"in0": generator(0).uniform(size=(1, 32))}
    np.testing.assert_allclose(run_litert(output, feeds)["out0"], feeds["in0"] @ weights, atol=0.03)


def test_a_ruined_model_is_not_written(tmp_path, vectors, output):
    source = dense_graph(tmp_path / "in.tflite")
    untypical = [{"in0": generator(index).uniform(-1e4, 1e4, (1, 32))} for index in range(40)]
    calibration = write_json_lines(tmp_path / "untypical.jsonl", untypical)
    flags = ["--quantize", "int8", "--calibration-dataset", calibration, "--data", vectors]
    message = error_of("quantize", source, output, *flags)
    assert "differs too much" in message and not output.exists()


@pytest.mark.parametrize("scheme", SCHEMES)
def test_missing_shapes_are_inferred(tmp_path, output, scheme):
    weights = ((7 * np.arange(64)[:, None] + 3 * np.arange(64)) % 11 - 5).astype("float32") / 50
    feeds, middle = {"in0": np.ones((1, 64), "float32")}, Tensor("float32")
    operators = [
        Op("TANH", [fed(feeds["in0"])], [middle]),
        Op(
            "FULLY_CONNECTED",
            [middle, constant(weights), None],
            [Tensor("float32")],
            options("FullyConnected"),
        ),
    ]
    source = SmallGraph(operators, tmp_path / "in.tflite").path
    rows = write_json_lines(tmp_path / "in.jsonl", [{"in0": feeds["in0"] * n / 39} for n in range(40)] * 2)
    quantize(source, output, *SCHEMES[scheme], "--calibration-dataset", rows)
    expected = np.tanh(1) * weights.sum(axis=1)
    assert expected[:4] == pytest.approx([-0.0457, 0.0762, 0.0305, -0.0152], abs=1e-4)
    found = run_litert(output, feeds)["out0"][0]
    assert found == pytest.approx(expected, abs=0.3 if scheme == "int4" else 0.03)


def test_inferred_shapes_keep_a_free_length(tmp_path, output):
    table, rows = generator("table").standard_normal((50, 64)).astype("float32"), Tensor("float32")
    operators = [
        Op("GATHER", [constant(table), fed(np.zeros((1, 4), "int32"))], [rows], options("Gather")),
        Op("TANH", [rows], [Tensor("float32")]),
    ]
    graph = SmallGraph(operators, tmp_path / "in.tflite")
    graph.graph.tensors[graph.graph.inputs[0]].shapeSignature = [1, -1]
    quantize(write_model(graph.model, graph.path), output, "--quantize", "int8-dynamic")
    found = run_litert(output, {"in0": np.arange(12)[None]})["out0"]
    np.testing.assert_allclose(found, np.tanh(table[None, :12]), atol=0.02)


@pytest.mark.parametrize("width", [32, 50, 256])
@pytest.mark.parametrize("xnnpack", [True, False])
def test_int4_is_right_on_both_of_literts_kernels(tmp_path, output, width, xnnpack):
    """The builtin one drops the activation of weights in blocks, and misreads a scale for each row."""
    weights = generator("int4").standard_normal((64, width)) * np.linspace(0.2, 2, 64)[:, None]
    values = generator("values").standard_normal((3, width)).astype("float32")
    inputs = [fed(values), constant(weights.astype("float32")), None]
    relu = options("FullyConnected", fusedActivationFunction=1)
    source = SmallGraph([Op("FULLY_CONNECTED", inputs, [Tensor("float32")], relu)], tmp_path / "in.tflite")
    quantize(source.path, output, "--quantize", "int4")
    found = run_litert(output, {"in0": values}, xnnpack)["out0"]
    assert relative_error(np.maximum(values @ weights.T, 0), found) < 0.15


def test_a_table_in_blocks_names_the_version_that_old_releases_refuse(tmp_path, output):
    table = generator("table").standard_normal((50, 64))
    quantize(lookup_graph(tmp_path / "in.tflite", table), output, "--quantize", "int4")
    assert (9, 14) in {(code.builtinCode, code.version) for code in read_model(output).operatorCodes}
    assert relative_error(table, run_litert(output, {"in0": np.arange(50)})["out0"]) < 0.15


def with_two_signatures(path):
    """The second takes a batch of two, and shares the first one's weights."""
    model = read_model(dense_graph(path))
    model.subgraphs.append(copy.deepcopy(model.subgraphs[0]))
    model.signatureDefs = []
    for index, graph in enumerate(model.subgraphs):
        signature = SignatureDefT()
        signature.signatureKey, signature.subgraphIndex = f"batch{index + 1}", index
        signature.inputs, signature.outputs = [TensorMapT()], [TensorMapT()]
        for port, tensor in zip(
            signature.inputs + signature.outputs, [*graph.inputs, *graph.outputs], strict=True
        ):
            port.name, port.tensorIndex = graph.tensors[tensor].name, tensor
            graph.tensors[tensor].shape = [index + 1, 32]
        model.signatureDefs.append(signature)
    return write_model(model, path)


@pytest.mark.parametrize("batches, ranges", [((1, 2), [1, 2]), ((1,), [1, 1])])
def test_signatures_survive_and_take_the_lines_that_fit_or_borrow(tmp_path, output, batches, ranges):
    source = with_two_signatures(tmp_path / "in.tflite")
    rows = [
        {"in0": batch * generator(row).uniform(size=(batch, 32))} for batch in batches for row in range(40)
    ]
    flags = ["--quantize", "int8", "--calibration-dataset", write_json_lines(tmp_path / "in.jsonl", rows)]
    quantize(source, output, *flags)
    assert outline(output) == outline(source)
    quantize(source, output, *flags, "--inputs-type", "int8")
    scales = [g.tensors[g.inputs[0]].quantization.scale[0] for g in read_model(output).subgraphs]
    assert 255 * np.array(scales) == pytest.approx(ranges, rel=0.02)


def test_a_recorded_range_far_from_the_calibrated_one_is_dropped(tmp_path, vectors, output):
    model = read_model(dense_graph(tmp_path / "in.tflite"))
    recorded = model.subgraphs[0].tensors[model.subgraphs[0].inputs[0]].quantization = (
        QuantizationParametersT()
    )
    recorded.min, recorded.max = [0], [255]
    flags = ["--quantize", "int8", "--inputs-type", "int8", "--calibration-dataset", vectors]
    quantize(write_model(model, tmp_path / "in.tflite"), output, *flags)
    assert LiteRT(output).inputs["in0"]["quantization"][0] == pytest.approx(1 / 255, rel=0.02)


def test_metadata_survives_and_a_second_quantizing_is_refused(tmp_path, output):
    source = ROOT / "tests" / "compatibility" / "files" / "described_regex.tflite"
    quantize(source, output, "--quantize", "int8-dynamic")
    assert outline(output) == outline(source)
    again = tmp_path / "again.tflite"
    assert "already quantized" in error_of("quantize", output, again, "--quantize", "int4")
