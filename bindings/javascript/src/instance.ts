// One instance of the WebAssembly module: its memory, and calls of the C API in textlite.h.

import { ERROR_CLASSES, InputError, messageOf, TextliteError, TooLargeError } from "./errors.js";

type CFunction = (...words: number[]) => number;

const NO_MEMORY = 7;
const WASI_NOT_SUPPORTED = 52;
export const LARGEST_BLOCK = 2 ** 32 - 1;
const MEMORY_CURE = "use a smaller or quantized model, or release others";

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export function noRoomFor(size: number): TooLargeError {
  return new TooLargeError(`${Math.ceil(size / 1e6)} MB do not fit the engine's memory; ${MEMORY_CURE}`);
}

/** The C library asks for the time and an empty environment, and has no files. */
function importsOf(module: WebAssembly.Module, view: () => DataView): WebAssembly.Imports {
  const known: Partial<Record<string, (...values: never[]) => number>> = {
    emscripten_notify_memory_growth: () => 0,
    environ_get: () => 0,
    environ_sizes_get(count: number, bytes: number) {
      for (const place of [count, bytes]) view().setUint32(place >>> 0, 0, true);
      return 0;
    },
    clock_time_get(_clock: number, _precision: bigint, place: number) {
      view().setBigUint64(place >>> 0, BigInt(Math.round(performance.now() * 1e6)), true);
      return 0;
    },
  };
  const imports: Record<string, WebAssembly.ModuleImports> = {};
  for (const { module: group, name } of WebAssembly.Module.imports(module)) {
    (imports[group] ??= {})[name] = known[name] ?? (() => WASI_NOT_SUPPORTED);
  }
  return imports;
}

/** Addresses are unsigned here: memory grows past 2 GB, where WebAssembly's own are negative. */
export class Instance {
  readonly #functions: Record<string, CFunction>;
  readonly #memory: WebAssembly.Memory;
  #bytes = new Uint8Array();
  #view = new DataView(this.#bytes.buffer);
  #temporaries: number[] = [];
  #crash: TextliteError | undefined;

  private constructor(exports: WebAssembly.Exports) {
    this.#functions = exports as Record<string, CFunction>;
    this.#memory = exports.memory as WebAssembly.Memory;
  }

  static async create(module: WebAssembly.Module): Promise<Instance> {
    const { exports } = await WebAssembly.instantiate(
      module,
      importsOf(module, () => instance.view),
    ).catch((cause: unknown) => {
      if (cause instanceof WebAssembly.LinkError) throw cause;
      throw new TooLargeError(`the engine has no memory for another model; ${MEMORY_CURE}`, { cause });
    });
    const instance: Instance = new Instance(exports);
    instance.#invoke("_initialize", []);
    return instance;
  }

  /** Growth empties the memory's views, and any call may cause it: keep neither `bytes` nor `view`. */
  #renewViews(): void {
    if (this.#bytes.length > 0) return;
    this.#bytes = new Uint8Array(this.#memory.buffer);
    this.#view = new DataView(this.#memory.buffer);
  }

  get bytes(): Uint8Array<ArrayBuffer> {
    this.#renewViews();
    return this.#bytes;
  }

  get view(): DataView {
    this.#renewViews();
    return this.#view;
  }

  #invoke(name: string, words: number[]): number {
    if (this.#crash) throw this.#crash;
    try {
      return this.#functions[name](...words) >>> 0;
    } catch (cause) {
      // A trap unwinds nothing, so the heap can no longer be trusted.
      const message = `textlite crashed (${messageOf(cause)}); load the model again, and please report it`;
      throw (this.#crash = new TextliteError(message, { cause }));
    }
  }

  /** Calls textlite_NAME. */
  call(name: string, ...words: number[]): number {
    return this.#invoke(`textlite_${name}`, words);
  }

  /** Calls a function that can fail. */
  check(name: string, ...words: number[]): void {
    const error = this.call(name, ...words);
    if (error === 0) return;
    const code = this.call("error_code", error);
    const message = this.string(this.call("error_message", error));
    this.call("error_free", error);
    if (code === NO_MEMORY) throw new TooLargeError(`the engine ran out of memory; ${MEMORY_CURE}`);
    throw new (ERROR_CLASSES.at(code) ?? TextliteError)(message);
  }

  /** Calls a function whose last argument receives a new object. */
  make(name: string, ...words: number[]): number {
    const place = this.words([0]);
    this.check(name, ...words, place);
    return this.word(place);
  }

  /** Reads a list that the C API gives by index. */
  list<Item>(name: string, words: number[], read: (address: number) => Item): Item[] {
    const items: Item[] = [];
    for (let item; (item = this.call(name, ...words, items.length)) !== 0;) items.push(read(item));
    return items;
  }

  allocate(size: number): number {
    const address = size <= LARGEST_BLOCK ? this.#invoke("malloc", [size || 1]) : 0;
    if (address === 0) throw noRoomFor(size);
    return address;
  }

  free(address: number): void {
    this.#invoke("free", [address]);
  }

  /** What `copy`, `words`, `text` and `cString` allocate lasts until `action` ends. */
  scope<Value>(action: () => Value): Value {
    try {
      return action();
    } finally {
      for (const address of this.#temporaries.splice(0)) this.free(address);
    }
  }

  #temporary(size: number): number {
    const address = this.allocate(size);
    this.#temporaries.push(address);
    return address;
  }

  copy(data: ArrayBufferView): number {
    const address = this.#temporary(data.byteLength);
    this.bytes.set(new Uint8Array(data.buffer, data.byteOffset, data.byteLength), address);
    return address;
  }

  /** Every field of the API's structs is one 32-bit word. */
  words(values: readonly number[]): number {
    const address = this.#temporary(4 * values.length);
    const { view } = this;
    values.forEach((value, index) => {
      view.setUint32(address + 4 * index, value, true);
    });
    return address;
  }

  /** A textlite_text: the address and the length of its UTF-8, which a NUL follows. */
  text(text: string): [number, number] {
    const room = 3 * text.length;
    const address = this.#temporary(room + 1);
    const { written } = encoder.encodeInto(text, this.bytes.subarray(address, address + room));
    this.bytes[address + written] = 0;
    return [address, written];
  }

  /** NULL for undefined. */
  cString(text: string | undefined, name: string): number {
    if (text?.includes("\0")) throw new InputError(`${name} must not hold a NUL character`);
    return text === undefined ? 0 : this.text(text)[0];
  }

  word(address: number, field = 0): number {
    return this.view.getUint32(address + 4 * field, true);
  }

  integer(address: number, field = 0): number {
    return this.word(address, field) | 0;
  }

  float(address: number, field = 0): number {
    return this.view.getFloat32(address + 4 * field, true);
  }

  /** A copy, which outlives the instance. */
  buffer(address: number, size: number): ArrayBuffer {
    return this.bytes.slice(address, address + size).buffer;
  }

  string(address: number, length = this.bytes.indexOf(0, address) - address): string {
    return decoder.decode(this.bytes.subarray(address, address + length));
  }
}
