"""Runs a file on the LiteRT of the environment that starts it, which may be an old one with nothing else.

Takes the file's path, and a JSON list of feeds on standard input. Prints each kernel set's first outputs.
"""

import json
import sys

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

KERNELS = {"xnnpack": OpResolverType.AUTO, "builtin": OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES}


def outputs_of(path, resolver, feeds):
    try:
        interpreter = Interpreter(path, num_threads=1, experimental_op_resolver_type=resolver)
        interpreter.allocate_tensors()
    except (ValueError, RuntimeError) as error:
        return {"refusal": str(error)}
    outputs = []
    for feed in feeds:
        inputs = {
            d["index"]: np.asarray(feed[d["name"]], d["dtype"]) for d in interpreter.get_input_details()
        }
        for index, value in inputs.items():
            interpreter.resize_tensor_input(index, value.shape)
        interpreter.allocate_tensors()
        for index, value in inputs.items():
            interpreter.set_tensor(index, value)
        interpreter.invoke()
        outputs.append(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]).ravel().tolist())
    return {"outputs": outputs}


if __name__ == "__main__":
    feeds = json.load(sys.stdin)
    print(json.dumps({name: outputs_of(sys.argv[1], resolver, feeds) for name, resolver in KERNELS.items()}))
