// A model's bytes on their way into an instance of its own. They are written once, and used in place.
//
// WebAssembly's memory never shrinks. With an instance for each model, the engine takes it all back when the
// model is dropped, and a trap in one model spoils no other.

import { Instance, LARGEST_BLOCK, noRoomFor } from "./instance.js";
import { Runner } from "./runner.js";
import type { LoadOptions } from "./types.js";

export type OpenOptions = Pick<LoadOptions, "signature" | "tokenizer">;

// From textlite.h.
const [BORROW, MEDIAPIPE_TOKENIZER] = [1, 2];
const LOAD_OPTIONS_BYTES = 16;

const SLICE_BYTES = 1 << 20;

export class Upload {
  readonly instance: Instance;
  readonly #room: number;
  #address: number;
  #received = 0;
  #written = 0;
  /** What came beyond the expected length, which is unknown for a compressed or chunked response. */
  #overflow: Uint8Array[] = [];

  constructor(instance: Instance, room: number) {
    this.instance = instance;
    this.#room = room;
    this.#address = instance.allocate(room);
  }

  static async begin(module: WebAssembly.Module, expectedLength = 0): Promise<Upload> {
    return new Upload(await Instance.create(module), expectedLength);
  }

  write(chunk: Uint8Array): void {
    this.#received += chunk.length;
    if (this.#received > LARGEST_BLOCK) throw noRoomFor(this.#received);
    if (this.#received > this.#room) this.#overflow.push(chunk);
    else this.#append(chunk);
  }

  #append(chunk: Uint8Array): void {
    this.instance.bytes.set(chunk, this.#address + this.#written);
    this.#written += chunk.length;
  }

  /** The address and the size of the whole file. */
  finish(): [number, number] {
    const { instance } = this;
    if (this.#overflow.length > 0) {
      const old = this.#address;
      this.#address = instance.allocate(this.#received);
      instance.bytes.copyWithin(this.#address, old, old + this.#written);
      instance.free(old);
      for (const chunk of this.#overflow.splice(0)) this.#append(chunk);
    }
    return [this.#address, this.#written];
  }

  /** Gives the address of a textlite_model. */
  load({ signature, tokenizer }: OpenOptions): number {
    const { instance } = this;
    const file = this.finish();
    return instance.scope(() => {
      const flags = BORROW | (tokenizer === "mediapipe" ? MEDIAPIPE_TOKENIZER : 0);
      const options = instance.words([
        LOAD_OPTIONS_BYTES,
        instance.cString(signature, "signature"),
        1,
        flags,
      ]);
      return instance.make("load_memory", ...file, options);
    });
  }

  open(options: OpenOptions): Runner {
    return new Runner(this.instance, this.load(options));
  }

  /** The file again, in copies. */
  *contents(): Generator<Uint8Array> {
    const end = this.#address + this.#written;
    for (let start = this.#address; start < end; start += SLICE_BYTES) {
      yield this.instance.bytes.slice(start, Math.min(start + SLICE_BYTES, end));
    }
  }
}
