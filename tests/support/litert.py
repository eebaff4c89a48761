"""Stock LiteRT as an oracle."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

OPERATOR_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}


class LiteRT:
    """One model on one thread. Tensors go by their names in the signature, or else in the graph."""

    def __init__(self, path, xnnpack=True):
        resolver = OpResolverType.AUTO if xnnpack else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        self.interpreter = Interpreter(str(path), num_threads=1, experimental_op_resolver_type=resolver)
        self.interpreter.allocate_tensors()
        signature = next(iter(self.interpreter._get_full_signature_list().values()), {})
        self.inputs = _by_name(self.interpreter.get_input_details(), signature.get("inputs", {}))
        self.outputs = _by_name(self.interpreter.get_output_details(), signature.get("outputs", {}))

    def run(self, feeds):
        """Output name to array. Inputs are cast and resized to fit; feeds that name no input are ignored."""
        values = {
            detail["index"]: np.asarray(feeds[name], dtype=detail["dtype"])
            for name, detail in self.inputs.items()
        }
        shapes = {detail["index"]: tuple(detail["shape"]) for detail in self.interpreter.get_input_details()}
        for index, value in values.items():
            if value.shape != shapes[index]:
                self.interpreter.resize_tensor_input(index, value.shape, strict=True)
        self.interpreter.allocate_tensors()
        for index, value in values.items():
            self.interpreter.set_tensor(index, value)
        self.interpreter.invoke()
        return {name: self.interpreter.get_tensor(detail["index"]) for name, detail in self.outputs.items()}

    def undelegated(self):
        """The names of the operators that XNNPACK left to the builtin kernels, in the file's order."""
        nodes = self.interpreter._get_ops_details()
        delegates = [node for node in nodes if node["op_name"] == "DELEGATE"]
        operators = [node for node in nodes if node["op_name"] != "DELEGATE"]
        writer = {tensor: node for node in operators for tensor in node["outputs"]}
        taken = set()
        for delegate in delegates:
            # A delegate stands for everything between its inputs and its outputs.
            pending, seen = list(delegate["outputs"]), set(delegate["inputs"])
            while pending:
                tensor = pending.pop()
                if tensor in writer and tensor not in seen:
                    seen.add(tensor)
                    taken.add(writer[tensor]["index"])
                    pending.extend(writer[tensor]["inputs"])
        return [node["op_name"] for node in operators if node["index"] not in taken]


def _by_name(details, signature_names):
    names = {index: name for name, index in signature_names.items()}
    return {names.get(detail["index"], detail["name"]): detail for detail in details}


def run_litert(path, feeds, xnnpack=True):
    return LiteRT(path, xnnpack).run(feeds)


def read_model(path):
    """The file as the objects of LiteRT's published bindings, which a test may change and write back."""
    with open(path, "rb") as file:
        return schema.ModelT.InitFromPackedBuf(file.read(), 0)


def write_model(model, path):
    builder = flatbuffers.Builder(0)
    builder.Finish(model.Pack(builder), b"TFL3")
    path.write_bytes(builder.Output())
    return path


def operator_names(model, graph=0):
    """The operators of a model from `read_model`, in order."""
    codes = [model.operatorCodes[operator.opcodeIndex] for operator in model.subgraphs[graph].operators]
    return [
        code.customCode.decode()
        if code.customCode
        else OPERATOR_NAMES[max(code.builtinCode, code.deprecatedBuiltinCode)]
        for code in codes
    ]
