"""Our wording of the wire formats, held against the published bindings."""

import inspect
import re

import pytest
from ai_edge_litert import schema_py_generated as published
from support.cli import ROOT, error_of, textlite
from support.litert import read_model, write_model
from support.metadata import published_metadata
from support.small_graphs import Op, SmallGraph, Tensor, fed

# Our table, its published name, and the published names of the fields that we call otherwise.
MODEL_TABLES = {
    "Model": (
        "Model",
        {
            "format_version": "version",
            "operator_kinds": "operator_codes",
            "graphs": "subgraphs",
            "unnamed_metadata": "metadata_buffer",
            "signatures": "signature_defs",
        },
    ),
    "Graph": ("SubGraph", {}),
    "Buffer": ("Buffer", {}),
    "Tensor": ("Tensor", {"signature": "shape_signature", "variant_members": "variant_tensors"}),
    "Blocks": (
        "BlockwiseQuantization",
        {
            "scales_tensor": "scales",
            "zero_points_tensor": "zero_points",
            "size": "block_size",
            "shape": "block_shape",
        },
    ),
    "Quantization": (
        "QuantizationParameters",
        {
            "minimums": "min",
            "maximums": "max",
            "scales": "scale",
            "zero_points": "zero_point",
            "form": "details",
            "axis": "quantized_dimension",
        },
    ),
    "OperatorKind": (
        "OperatorCode",
        {"byte_code": "deprecated_builtin_code", "custom_name": "custom_code", "code": "builtin_code"},
    ),
    "Operator": (
        "Operator",
        {
            "kind": "opcode_index",
            "options_tag": "builtin_options_type",
            "options": "builtin_options",
            "mutated_inputs": "mutating_variable_inputs",
            "custom_options_offset": "large_custom_options_offset",
            "custom_options_size": "large_custom_options_size",
            "second_options_tag": "builtin_options2_type",
            "second_options": "builtin_options2",
        },
    ),
    "NamedIndex": ("TensorMap", {"index": "tensor_index"}),
    "Signature": ("SignatureDef", {"key": "signature_key", "graph": "subgraph_index", "tag": None}),
}
METADATA_TABLES = {
    "Model": "ModelMetadata",
    "Graph": "SubGraphMetadata",
    "Tensor": "TensorMetadata",
    "File": "AssociatedFile",
    "Stats": "Stats",
    "Group": "TensorGroup",
    "Custom": "CustomMetadata",
    "Content": "Content",
    "Axes": "ValueRange",
    "Size": "ImageSize",
    "Image": "ImageProperties",
    "Box": "BoundingBoxProperties",
    "Audio": "AudioProperties",
    "Unit": "ProcessUnit",
    "Normalization": "NormalizationOptions",
    "Calibration": "ScoreCalibrationOptions",
    "Threshold": "ScoreThresholdingOptions",
    "WordPiece": "BertTokenizerOptions",
    "SentencePiece": "SentencePieceTokenizerOptions",
    "Regex": "RegexTokenizerOptions",
}
METADATA_ENUMS = {
    "FileRole": "AssociatedFileType",
    "ColorSpace": "ColorSpaceType",
    "BoxForm": "BoundingBoxType",
    "BoxUnit": "CoordinateType",
    "ScoreTransform": "ScoreTransformationType",
    "Properties": "ContentProperties",
    "Step": "ProcessUnitOptions",
}
SCALARS = {
    "bool": "Bool",
    "byte": "Int8",
    "ubyte": "Uint8",
    "int": "Int32",
    "uint": "Uint32",
    "ulong": "Uint64",
    "float": "Float32",
}


def source(relative):
    return re.sub("//.*", "", (ROOT / "src" / relative).read_text())


def bare(name):
    return name.replace("_", "").lower()


def published_fields(module, table):
    """Field name to its id, its scalar type and its default."""
    fields = {}
    for name, function in vars(module).items():
        if name.startswith(f"{table}Add") and inspect.isfunction(function):
            kind, slot, default = re.search(
                r"Prepend(\w+)Slot\((\d+), .*, (\S+)\)", inspect.getsource(function)
            ).groups()
            fields[bare(name.removeprefix(f"{table}Add"))] = (int(slot), kind, float(default))
    return fields


def check_tables(schema, module, tables):
    declared = {
        name: body for name, body in re.findall(r"table (\w+) \{(.*?)\}", schema, re.S) if body.strip()
    }
    assert declared.keys() == tables.keys()
    enums = re.findall(r"enum (\w+)", schema)
    for table, (published_name, renamed) in tables.items():
        fields = published_fields(module, published_name)
        for name, kind, default, slot in re.findall(
            r"(\w+): (\S+)(?: = (\d+))? \(id: (\d+)", declared[table]
        ):
            if published_field := renamed.get(name, name):
                kind = "Int8" if kind in enums else SCALARS.get(kind, "UOffsetTRelative")
                assert fields[bare(published_field)] == (int(slot), kind, float(default or 0)), (
                    f"{table}.{name}"
                )


def test_model_tables():
    check_tables(source("device/tflite/tflite_model.fbs"), published, MODEL_TABLES)


def test_metadata_tables_and_enums():
    schema, module = source("device/tflite/tflite_metadata.fbs"), published_metadata()
    check_tables(schema, module, {ours: (theirs, {}) for ours, theirs in METADATA_TABLES.items()})
    for kind, name, body in re.findall(r"(enum|union) (\w+)[^{]*\{(.*?)\}", schema, re.S):
        members = [member.split(":")[0].strip() for member in body.split(",")]
        values = [getattr(getattr(module, METADATA_ENUMS[name]), member) for member in members]
        assert values == [index + (kind == "union") for index in range(len(members))], name


def enumerators(header, name):
    body = re.search(rf"enum class {name} [^{{]*\{{(.*?)\}}", source(header), re.S)[1]
    return {bare(name): int(value) for name, value in re.findall(r"(\w+) = (\d+)", body)}


@pytest.mark.parametrize(
    "header, ours, theirs",
    [
        ("device/graph/op_code.h", "OpCode", published.BuiltinOperator),
        ("device/graph/dtype.h", "DType", published.TensorType),
        ("device/graph/options.h", "Activation", published.ActivationFunctionType),
        ("device/graph/options.h", "Padding", published.Padding),
    ],
)
def test_enums(header, ours, theirs):
    values = enumerators(header, ours)
    assert values and values.items() <= {bare(name): value for name, value in vars(theirs).items()}.items()


# The operators whose options textlite takes apart, where the table's name does not tell.
OPERATORS_OF_TABLE = {
    "Pool2D": ["AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"],
    "L2Norm": ["L2_NORMALIZATION"],
    "Reducer": ["MEAN", "SUM", "REDUCE_ALL", "REDUCE_ANY", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"],
    "Cast": [],  # its options only repeat the tensors' types
}


def filled_options(table):
    """Options with every field away from its default, and no two integers alike."""
    options = getattr(published, f"{table}T")()
    fields = published_fields(published, table)
    for name in vars(options).keys() - {"quantSpec"}:
        slot, kind, default = fields[bare(name)]
        if kind != "UOffsetTRelative":
            setattr(options, name, {"Bool": not default, "Int8": 1}.get(kind, 2 + slot))
        elif hasattr(getattr(published, table), f"{name[0].upper()}{name[1:]}Length"):
            setattr(options, name, [1, 0] + [1] * slot)
        else:
            setattr(options, name, f"text {slot}")
    return options


def operator_with_each_options_table():
    names = {bare(name): name for name in vars(published.BuiltinOperator)}
    for union in [published.BuiltinOptions, published.BuiltinOptions2]:
        for table in (
            table for table in vars(union) if table.endswith("Options") and published_fields(published, table)
        ):
            stem = table.removesuffix("Options")
            for name in OPERATORS_OF_TABLE.get(stem, [names.get(bare(stem), "ELU")]):
                yield name, union, table


def options_of(operator):
    options = operator.builtinOptions or operator.builtinOptions2
    return type(options), {
        name: getattr(value, "tolist", lambda v=value: v)() for name, value in vars(options).items()
    }


def test_every_operators_options_are_written_back(tmp_path):
    cases = list(operator_with_each_options_table())
    graph = SmallGraph(
        [Op(name, [fed([1.0])], [Tensor("float32")]) for name, _, _ in cases], tmp_path / "in.tflite"
    )
    for operator, (_, union, table) in zip(graph.graph.operators, cases, strict=True):
        field = "builtinOptions" if union is published.BuiltinOptions else "builtinOptions2"
        setattr(operator, field, filled_options(table))
        setattr(operator, f"{field}Type", getattr(union, table))
    textlite("metadata", write_model(graph.model, graph.path), tmp_path / "out.tflite")

    before, after = (
        read_model(path).subgraphs[0].operators for path in [graph.path, tmp_path / "out.tflite"]
    )
    assert len(cases) > 80
    assert [options_of(operator) for operator in after] == [options_of(operator) for operator in before]


def test_an_option_that_would_be_lost_is_refused(tmp_path):
    options = published.FullyConnectedOptionsT()
    options.quantSpec = [1]
    graph = SmallGraph(
        [Op("FULLY_CONNECTED", [fed([1.0])], [Tensor("float32")], options)], tmp_path / "in.tflite"
    )
    assert re.search("FULLY_CONNECTED.*newer than", error_of("metadata", graph.path, tmp_path / "out.tflite"))
