"""The C API through ctypes, as a program in another language meets it."""

import ctypes
import functools
import json
from ctypes import POINTER, c_bool, c_char_p, c_float, c_int32, c_int64, c_size_t, c_uint32, c_void_p

import numpy as np
from support.cli import BINARY, ROOT

LIBRARIES = BINARY.parent / "lib"
FILES = ROOT / "tests" / "compatibility" / "files"

ALL = -1
BAD_INPUT, WRONG_TASK, DAMAGED, UNSUPPORTED, TOO_LARGE, IO = range(1, 7)
BYTES, CODE_POINTS, UTF16 = range(3)
TYPES = {"float32": 0, "int32": 2, "uint8": 3, "int64": 4, "string": 5, "int8": 9}


def record(name):
    return json.loads((FILES / f"{name}.json").read_text())


def struct(**fields):
    return type("Struct", (ctypes.Structure,), {"_fields_": list(fields.items())})


Text = struct(data=c_char_p, length=c_size_t)
LoadOptions = struct(size=c_size_t, signature=c_char_p, threads=c_int32, flags=c_uint32)
Options = struct(
    size=c_size_t, top_k=c_int32, threshold=c_float, prompt=c_char_p, languages=c_char_p, flags=c_size_t,
    choice_template=c_char_p,
)  # fmt: skip
EXPLAIN, MULTI_LABEL, SPANS = 2, 4, 8
DateOptions = struct(size=c_size_t, locales=c_char_p, time_zone=c_char_p, reference_time_ms=c_int64)
Image = struct(
    size=c_size_t, pixels=c_void_p, width=c_int32, height=c_int32, format=c_int32, row_bytes=c_int32
)
Label = struct(label=c_char_p, score=c_float, index=c_int32, group=c_int32)
Token = struct(token=c_char_p, id=c_int32, type_id=c_int32, sequence=c_int32, start=c_size_t, end=c_size_t)
Span = struct(
    label=c_char_p, text=c_char_p, text_length=c_size_t, start=c_size_t, end=c_size_t, score=c_float,
    priority=c_float, granularity=c_char_p, times=POINTER(c_int64), time_count=c_size_t,
)  # fmt: skip
Tensor = struct(
    size=c_size_t, name=c_char_p, type=c_int32, rank=c_int32, shape=POINTER(c_int32), data=c_void_p,
    bytes=c_size_t, scale=c_float, zero_point=c_int32,
)  # fmt: skip
Matrix = struct(
    type=c_int32, rows=c_int32, columns=c_int32, bits=c_int32, data=c_void_p, row_bytes=c_size_t,
    scales=c_void_p, features=c_int32,
)  # fmt: skip


class Failure(Exception):
    def __init__(self, code, message):
        super().__init__(message)
        self.code = code


@functools.cache
def library(name):
    return ctypes.CDLL(str(LIBRARIES / f"libtextlite{name}.so"))


def call(name, *arguments, returns=c_void_p):
    """Integers go as 64 bits, and structs as they are."""
    add_on = name.split("_")[0]
    function = library(f"-{add_on}" if add_on in ("android", "langid") else "")[f"textlite_{name}"]
    function.restype = returns
    return function(*(c_int64(each) if isinstance(each, int) else each for each in arguments))


def check(name, *arguments):
    if error := call(name, *arguments):
        code = call("error_code", error, returns=c_int32)
        message = call("error_message", error, returns=c_char_p).decode()
        call("error_free", error)
        raise Failure(code, message)


def made_by(name, *arguments):
    made = c_void_p(1)
    try:
        check(name, *arguments, ctypes.byref(made))
    except Failure:
        assert made.value is None
        raise
    return made


def encoded(value):
    return value.encode() if isinstance(value, str) else value


def sized(kind, **fields):
    return ctypes.pointer(kind(**{"size": ctypes.sizeof(kind)} | {k: encoded(v) for k, v in fields.items()}))


def array(kind, values):
    return (kind * len(values))(*values)


def texts(strings):
    return array(Text, [Text(each, len(each)) for each in map(encoded, strings)])


def load(path, kind="load", **options):
    return made_by(kind, str(path).encode(), sized(LoadOptions, **options))


def listed(name, kind, *arguments):
    """Each item of a list that is read by index: a string, or a dict of a struct's fields."""
    items = []
    while item := call(name, *arguments, len(items), returns=POINTER(kind) if kind else c_char_p):
        fields = {field: getattr(item[0], field) for field, _ in kind._fields_} if kind else {}
        decoded = {
            key: value.decode() if isinstance(value, bytes) else value for key, value in fields.items()
        }
        items.append(decoded or item.decode())
    return items


def ask(name, *arguments, inputs=1):
    """For each input, its items and whether it was cut."""
    result = made_by(name, *arguments)
    answers = []
    for index in range(inputs):
        count = call("result_count", result, index, returns=c_size_t)
        numbers = call("result_embedding", result, index, returns=POINTER(c_float))
        items = numbers[:count] if numbers else []
        for accessor, kind in [("label", Label), ("span", Span), ("token", Token)]:
            items += listed(f"result_{accessor}", kind, result, index)
        # The spans of a text's languages stand beside its labels, and are not counted.
        assert sum(name != "identify_language" or "index" in item for item in items) == count
        for span in (item for item in items if isinstance(item, dict) and "times" in item):
            span["times"] = span["times"][: span["time_count"]]
        items += listed("result_evidence", Span, result, index)
        answers.append((items, call("result_truncated", result, index, returns=c_bool)))
    call("result_free", result)
    return answers


def convert(text, from_unit, to_unit, offsets):
    values = array(c_size_t, offsets)
    check("convert_offsets", texts([text])[0], from_unit, to_unit, values, len(values))
    return list(values)


def image_of(pixels, /, **fields):
    height, width, _ = pixels.shape
    return sized(Image, **{"pixels": pixels.ctypes.data, "width": width, "height": height} | fields)


def tensor_of(name, values, **fields):
    """`values` must outlive the result."""
    shape = array(c_int32, values.shape)
    described = {"type": TYPES[values.dtype.name], "rank": len(shape), "shape": shape}
    return sized(
        Tensor, name=name, **described | {"data": values.ctypes.data, "bytes": values.nbytes} | fields
    )[0]


def run(model, tensors):
    """By name, the output's array (or list of strings) and its description."""
    result = made_by("run", model, array(Tensor, tensors), len(tensors))
    outputs = {}
    for output in listed("result_tensor", Tensor, result):
        kind = next(name for name, code in TYPES.items() if code == output["type"])
        data = ctypes.string_at(output["data"], output["bytes"])
        if kind == "string":
            values = [text.data.decode() for text in (Text * (len(data) // 16)).from_buffer_copy(data)]
        else:
            values = np.frombuffer(data, kind).reshape(output["shape"][: output["rank"]])
        outputs[output["name"]] = values, output
    call("result_free", result)
    return outputs
