// Tensors, to and from textlite_tensor.

import { InputError, UnsupportedError, wrongType } from "./errors.js";
import type { Instance } from "./instance.js";
import { checkText } from "./requests.js";
import type { Tensor, TensorData, TensorInfo, TensorInput } from "./types.js";

const STRING = 5;
const TENSOR_BYTES = 36;

// float16 and bool come last, so that their arrays are taken for them only where the input has that type.
const TYPES = [
  { code: 0, name: "float32", array: Float32Array },
  { code: 2, name: "int32", array: Int32Array },
  { code: 3, name: "uint8", array: Uint8Array },
  { code: 4, name: "int64", array: BigInt64Array },
  { code: 7, name: "int16", array: Int16Array },
  { code: 9, name: "int8", array: Int8Array },
  { code: 10, name: "float64", array: Float64Array },
  { code: 15, name: "uint32", array: Uint32Array },
  { code: 16, name: "uint16", array: Uint16Array },
  { code: 1, name: "float16", array: Uint16Array },
  { code: 6, name: "bool", array: Uint8Array },
];

export function readTensorInfo(instance: Instance, tensor: number): TensorInfo {
  const code = instance.word(tensor, 2);
  const shape = instance.word(tensor, 4);
  return {
    name: instance.string(instance.word(tensor, 1)),
    type: code === STRING ? "string" : (TYPES.find((type) => type.code === code)?.name ?? `type ${code}`),
    shape: Array.from({ length: instance.word(tensor, 3) }, (_, axis) => instance.integer(shape, axis)),
    scale: instance.float(tensor, 7),
    zeroPoint: instance.integer(tensor, 8),
  };
}

export function readTensor(instance: Instance, tensor: number): Tensor {
  const info = readTensorInfo(instance, tensor);
  const buffer = instance.buffer(instance.word(tensor, 5), instance.word(tensor, 6));
  if (info.type === "string") {
    const texts = new Uint32Array(buffer);
    const read = (_: unknown, index: number) => instance.string(texts[2 * index], texts[2 * index + 1]);
    return { ...info, data: Array.from({ length: texts.length / 2 }, read) };
  }
  const type = TYPES.find(({ name }) => name === info.type);
  if (!type) throw new UnsupportedError(`the output '${info.name}' has ${info.type}, which no array holds`);
  return { ...info, data: new type.array(buffer) };
}

/** Typed arrays wrap and truncate in silence, so each integer is checked. */
function typedArrayOf(values: readonly unknown[], input: TensorInfo): TensorData {
  const wrong = values.findIndex((value) => typeof value !== (input.type === "string" ? "string" : "number"));
  if (wrong >= 0) throw wrongType(`${input.name}.data[${wrong}]`, `of type ${input.type}`, values[wrong]);
  if (input.type === "string") return values as string[];
  const numbers = values as readonly number[];
  if (input.type.startsWith("float"))
    return (input.type === "float64" ? Float64Array : Float32Array).from(numbers);

  const array = TYPES.find(({ name }) => name === input.type)?.array ?? Int32Array;
  const typed = new array(numbers.length);
  numbers.forEach((value, index) => {
    if (Number.isInteger(value)) typed[index] = typed instanceof BigInt64Array ? BigInt(value) : value;
    if (Number(typed[index]) !== value) {
      throw new InputError(`the input '${input.name}' is ${input.type}, which cannot hold ${value}`);
    }
  });
  return typed;
}

function shapeOf(given: TensorInput, input: TensorInfo): readonly number[] {
  const fixed = input.shape.reduce((count, size) => count * (size < 0 ? 1 : size), 1);
  if (!given.shape && input.shape.filter((size) => size < 0).length > 1) {
    throw new InputError(`several dimensions of the input '${input.name}' may vary, so give its shape`);
  }
  const shape = given.shape ?? input.shape.map((size) => (size < 0 ? given.data.length / fixed : size));
  if (!shape.every((size) => size === (size | 0))) {
    throw new InputError(`the input '${input.name}' cannot have the shape [${shape.join(", ")}]`);
  }
  return shape;
}

/** The fields of a textlite_tensor. */
export function writeTensor(
  instance: Instance,
  name: string,
  given: TensorInput,
  inputs: readonly TensorInfo[],
): number[] {
  const input = inputs.find((each) => each.name === name);
  if (!input) {
    const names = inputs.map((each) => each.name).join(", ");
    throw new InputError(`the model has no input '${name}'; give each of these once: ${names}`);
  }
  const values = (given as Partial<TensorInput> | null)?.data;
  const data = Array.isArray(values) ? typedArrayOf(values, input) : values;
  const types = TYPES.filter(({ array }) => data instanceof array);
  let code, address, bytes;
  if (Array.isArray(data)) {
    const texts = data.flatMap((text, index) => instance.text(checkText(text, `${name}.data[${index}]`)));
    [code, address, bytes] = [STRING, instance.words(texts), 4 * texts.length];
  } else if (ArrayBuffer.isView(data) && types.length > 0) {
    const type = types.find((each) => each.name === input.type) ?? types[0];
    [code, address, bytes] = [type.code, instance.copy(data), data.byteLength];
  } else {
    throw wrongType(`${name}.data`, "an array or a typed array", values);
  }
  const shape = shapeOf(given, input);
  const label = instance.cString(name, "an input's name");
  return [TENSOR_BYTES, label, code, shape.length, instance.words(shape), address, bytes, 0, 0];
}
