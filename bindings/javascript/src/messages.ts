// What a page and its worker tell each other. Each order gets one report, in turn.

import { ERROR_CLASSES, messageOf, TextliteError } from "./errors.js";
import type { Batch } from "./requests.js";
import type { OpenOptions } from "./upload.js";

export type Order =
  | { kind: "begin"; module: WebAssembly.Module; length: number | undefined }
  | { kind: "write"; chunk: Uint8Array }
  | { kind: "open"; options: OpenOptions }
  | { kind: "run"; batch: Batch };

/** A cloned error would lose its class. */
interface Failure {
  name: string;
  message: string;
}

export type Report = { value: unknown } | { failure: Failure };

export function failureOf(error: unknown): Failure {
  return { name: error instanceof Error ? error.name : "", message: messageOf(error) };
}

export function errorOf({ name, message }: Failure): Error {
  const errors = [...ERROR_CLASSES, TypeError].map((Class) => new Class(message));
  return errors.find((error) => error.name === name) ?? new TextliteError(message);
}
