// What the calls take and give. Later versions may add fields. Offsets count UTF-16 units, as strings do.

export interface Label {
  label: string;
  score: number;
  /** Of the class, the choice, the language or the token. -1 for an "und" that is no class of the model. */
  index: number;
}

/** A word of the input, its `slice(start, end)`. */
export interface Evidence {
  text: string;
  start: number;
  end: number;
  /** How much the best label's log-odds fall without it. */
  weight: number;
}

/** An array of labels, best first. */
export interface Labels extends Array<Label> {
  /** The text was too long for the model, and was cut. */
  truncated: boolean;
  /** For each mask after the first, or each further output of a classifier. */
  more: Labels[];
  /** With `explain`. The highest weight comes first. */
  evidence: Evidence[];
  /** With `spans`: the parts of the text by language, from left to right. */
  spans: Entity[];
}

export interface Entity {
  label: string;
  /** The input's `slice(start, end)`. */
  text: string;
  start: number;
  end: number;
  score: number;
}

export interface Answer {
  /** The context's `slice(start, end)`. It is empty if the context holds no answer. */
  text: string;
  start: number;
  end: number;
  score: number;
  truncated: boolean;
}

/** Each array has an entry for every token, special ones included. */
export interface Tokens {
  ids: number[];
  tokens: string[];
  /** Into the text or its pair; [0, 0] for a token that the tokenizer added. */
  offsets: [number, number][];
  typeIds: number[];
  truncated: boolean;
}

/** RGB or RGBA bytes, row by row from the top, such as a canvas's `ImageData`. Any size will do. */
export interface Image {
  data: Uint8Array | Uint8ClampedArray;
  width: number;
  height: number;
}

/** An input or an output of the graph. */
export interface TensorInfo {
  name: string;
  /** Such as "int32", "float32" or "string". */
  type: string;
  /** -1 is a dimension that may vary. */
  shape: number[];
  /** Unless it is 0, an element stands for scale * (element - zeroPoint). */
  scale: number;
  zeroPoint: number;
}

/** Row-major. float16 is its bits in a Uint16Array, and bool is a Uint8Array. */
export type TensorData =
  | Float32Array
  | Float64Array
  | Int8Array
  | Int16Array
  | Int32Array
  | BigInt64Array
  | Uint8Array
  | Uint16Array
  | Uint32Array
  | string[];

export interface Tensor extends TensorInfo {
  data: TensorData;
}

export interface TensorInput {
  /** Plain numbers take the input's type. A Float32Array for an input of another type is quantized. */
  data: TensorData | readonly number[];
  /** By default the input's own, if at most one of its dimensions varies. */
  shape?: readonly number[];
}

/** A URL, a path in Node, a `Response` that you fetched, a `Blob` or `File`, or the file's bytes. */
export type ModelSource = string | URL | Response | Blob | ArrayBuffer | ArrayBufferView;

export interface Progress {
  /** In bytes. */
  loaded: number;
  /** Undefined where the server does not tell. */
  total: number | undefined;
}

export interface LoadOptions {
  onProgress?: (progress: Progress) => void;
  /** Stops the download. `load` then rejects with the signal's reason. */
  signal?: AbortSignal;
  /** `false` neither reads nor fills the browser's cache. */
  cache?: boolean;
  /** Which of the file's signatures to run. */
  signature?: string;
  /** "mediapipe" gives the answers that a MediaPipe app will see. */
  tokenizer?: "exact" | "mediapipe";
  /** `false` keeps to SIMD128, whose answers are the same on every processor. */
  relaxedSimd?: boolean;
  /** Where the package's .wasm files are served, if not beside its scripts. */
  wasmFolder?: string | URL;
}

export interface CallOptions {
  /** In a worker, drops the texts that have not yet started. The call fails with the signal's reason. */
  signal?: AbortSignal;
}

export interface TagOptions extends CallOptions {
  /** Drops what scores less. */
  threshold?: number;
}

export interface RankOptions extends TagOptions {
  /** The most labels to give: 0 for all, and by default 5. */
  topK?: number;
}

export interface ClassifyOptions extends RankOptions {
  /** One of the model's `prompts`, or a text to put first. "" turns a default off. */
  prompt?: string;
  /** Fills the labels' `evidence`. It runs the model for each word. */
  explain?: boolean;
}

export interface ChooseOptions extends ClassifyOptions {
  /** What each choice is put into, in place of "{}". For an NLI model, by default "This example is {}." */
  template?: string;
  /** Lets an NLI model score each choice by itself, so that several may be right. */
  multiLabel?: boolean;
}

export interface EmbedOptions extends CallOptions {
  /** One of the model's `prompts`, or a text to put first. "" turns a default off. */
  prompt?: string;
  /** Called with the index of each text that was cut. Without it, the first is a warning on the console. */
  onTruncated?: (index: number) => void;
}

export interface AnswerOptions extends CallOptions {
  /** Gives the best span even where the model finds that the context holds no answer. */
  alwaysAnswer?: boolean;
}

export interface LanguageOptions extends RankOptions {
  /** The only ones to name, as ["en", "fr"] or "en,fr". Any other is "und". */
  languages?: string | readonly string[];
  /** Fills the labels' `spans`, whatever a text's length. */
  spans?: boolean;
}
