/** The base of textlite's errors. The message names the file, the place and the cure. */
export class TextliteError extends Error {
  // Spelled out in each class, since a minifier renames classes.
  override name = "TextliteError";
}

/** A text or an option is wrong, the model has another task, or it was released. */
export class InputError extends TextliteError {
  override name = "InputError";
}

/** The file is no model, or breaks its format. */
export class DamagedError extends TextliteError {
  override name = "DamagedError";
}

/** Valid, but beyond this version of textlite or this JavaScript engine. */
export class UnsupportedError extends TextliteError {
  override name = "UnsupportedError";
}

/** Past a documented limit, or the engine's memory. */
export class TooLargeError extends TextliteError {
  override name = "TooLargeError";
}

/** The network or the disk failed, or the file is not there. */
export class IoError extends TextliteError {
  override name = "IoError";
}

/** @internal By the C API's codes, where the second is for a wrong task and the last for lack of memory. */
export const ERROR_CLASSES = [
  TextliteError,
  InputError,
  InputError,
  DamagedError,
  UnsupportedError,
  TooLargeError,
  IoError,
  TooLargeError,
];

/** @internal */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** @internal For an argument of the wrong type. */
export function wrongType(name: string, wanted: string, value: unknown): TypeError {
  const kind = Object.prototype.toString.call(value).slice("[object ".length, -1);
  const given = typeof value === "object" && value !== null ? kind : kind.toLowerCase();
  return new TypeError(`${name} must be ${wanted}, not ${given}`);
}

/** @internal A misspelt option would otherwise be ignored in silence. */
export function checkOptions(options: unknown, known: readonly string[]): void {
  if (typeof options !== "object" || options === null || Array.isArray(options)) {
    throw wrongType("options", "an object", options);
  }
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown !== undefined) {
    throw new TypeError(`there is no option "${unknown}" here; choose from ${known.join(", ")}`);
  }
}
