// A call's arguments, checked and turned into plain data, which can be split and sent to a worker.

import { InputError, wrongType } from "./errors.js";
import type { Image, TensorInput } from "./types.js";

/** Each is the name of a function of the C API. */
export type TaskName =
  | "classify"
  | "embed"
  | "similarity"
  | "tag"
  | "answer"
  | "fill_mask"
  | "choose"
  | "identify_language"
  | "tokenize"
  | "classify_images"
  | "embed_images"
  | "run";

/** One input. Each task reads the fields that concern it. */
export interface Row {
  text?: string;
  pair?: string;
  choices?: readonly string[];
  image?: Image;
  tensors?: Readonly<Record<string, TensorInput>>;
}

export interface Rows {
  rows: Row[];
  /** The caller gave one input and no array, and so gets one result. */
  single: boolean;
}

export interface Settings {
  topK?: number;
  threshold?: number;
  prompt?: string;
  languages?: string;
  template?: string;
  alwaysAnswer?: boolean;
  explain?: boolean;
  multiLabel?: boolean;
  spans?: boolean;
}

export interface Batch extends Rows {
  task: TaskName;
  settings: Settings;
  /** The index of its first row in the caller's array. */
  start: number;
}

export interface Outcome {
  result: unknown;
  truncated: boolean;
}

// This bounds the copies in flight: WebAssembly's memory never shrinks.
const BYTES_AT_ONCE = 1 << 20;
const LONE_SURROGATE = /\p{Surrogate}/u;

export function checkText(text: unknown, name: string): string {
  if (typeof text !== "string") throw wrongType(name, "a string", text);
  const offset = text.search(LONE_SURROGATE);
  if (offset >= 0) {
    throw new InputError(
      `${name} has a lone surrogate at offset ${offset}, as when a string is cut inside an emoji; ` +
        "mend it with toWellFormed()",
    );
  }
  return text;
}

function checkTextArray(texts: unknown, name: string, wanted = "an array of strings"): string[] {
  if (!Array.isArray(texts)) throw wrongType(name, wanted, texts);
  return Array.from(texts, (text, index) => checkText(text, `${name}[${index}]`));
}

function checkTexts(texts: unknown, name: string): string | string[] {
  if (typeof texts === "string") return checkText(texts, name);
  return checkTextArray(texts, name, "a string or an array of strings");
}

export function textRows(text: unknown, name = "text"): Rows {
  const texts = checkTexts(text, name);
  return { rows: [texts].flat().map((each) => ({ text: each })), single: typeof texts === "string" };
}

/** Of a text and its pair, a single one goes with each of the other's. */
export function pairRows(text: unknown, pair: unknown, names = ["text", "pair"]): Rows {
  const sides = [checkTexts(text, names[0]), checkTexts(pair, names[1])];
  const lengths = sides.filter((side) => typeof side !== "string").map((side) => side.length);
  if (lengths.length === 2 && lengths[0] !== lengths[1]) {
    throw new InputError(`${names[0]} has ${lengths[0]} items, but ${names[1]} has ${lengths[1]}`);
  }
  const rows = Array.from({ length: lengths.at(0) ?? 1 }, (_, index) => {
    const [first, second] = sides.map((side) => (typeof side === "string" ? side : side[index]));
    return { text: first, pair: second };
  });
  return { rows, single: lengths.length === 0 };
}

/** Many texts share one array of choices, or have one each. */
export function choiceRows(text: unknown, choices: unknown): Rows {
  const { rows, single } = textRows(text);
  if (single || !Array.isArray(choices) || !Array.isArray(choices[0])) {
    const shared = checkTextArray(choices, "choices");
    for (const row of rows) row.choices = shared;
  } else if (choices.length === rows.length) {
    rows.forEach((row, index) => (row.choices = checkTextArray(choices[index], `choices[${index}]`)));
  } else {
    throw new InputError(`text has ${rows.length} items, but choices has ${choices.length}`);
  }
  return { rows, single };
}

function checkImage(image: unknown, name: string): Image {
  const { data, width = 0, height = 0 } = (image ?? {}) as Partial<Image>;
  if (!ArrayBuffer.isView(data) || data.byteLength !== data.length) {
    throw wrongType(name, "an ImageData, or { data, width, height } with bytes as its data", image);
  }
  const isSize = (size: number) => Number.isInteger(size) && size > 0;
  if (!isSize(width) || !isSize(height) || ![3, 4].includes(data.length / (width * height))) {
    throw new InputError(`${name} has ${data.length} bytes, not ${width} x ${height} pixels of RGB or RGBA`);
  }
  return { data, width, height };
}

export function imageRows(image: unknown): Rows {
  if (!Array.isArray(image)) return { rows: [{ image: checkImage(image, "image") }], single: true };
  const rows = Array.from(image, (each, index) => ({ image: checkImage(each, `image[${index}]`) }));
  return { rows, single: false };
}

export function tensorRows(inputs: unknown): Rows {
  if (typeof inputs !== "object" || inputs === null) throw wrongType("inputs", "an object", inputs);
  return { rows: [{ tensors: inputs as Row["tensors"] }], single: true };
}

export function settingsOf(options: Partial<Record<keyof Settings, unknown>>): Settings {
  const { topK, threshold, prompt, languages, template, alwaysAnswer, explain, multiLabel } = options;
  if (topK !== undefined && typeof topK !== "number") throw wrongType("topK", "a number", topK);
  if (topK !== undefined && !(topK >= 0 && Math.floor(topK) === topK)) {
    throw new InputError(`topK is ${topK}; give a number of labels, or 0 for all`);
  }
  if (threshold !== undefined && typeof threshold !== "number") {
    throw wrongType("threshold", "a number", threshold);
  }
  return {
    topK,
    threshold,
    prompt: prompt === undefined ? undefined : checkText(prompt, "prompt"),
    languages: languages === undefined ? undefined : [checkTexts(languages, "languages")].flat().join(","),
    template: template === undefined ? undefined : checkText(template, "template"),
    alwaysAnswer: Boolean(alwaysAnswer),
    explain: Boolean(explain),
    multiLabel: Boolean(multiLabel),
    spans: Boolean(options.spans),
  };
}

/** No rows still make one batch, so that a wrong task is refused. */
export function split(whole: Batch, mostRows: number): Batch[] {
  const batches: Batch[] = [];
  let start = 0;
  do {
    let end = start;
    for (let size = 0; end < whole.rows.length && end - start < mostRows && size < BYTES_AT_ONCE; end++) {
      const { text = "", pair = "", choices = [], image } = whole.rows[end];
      size += text.length + pair.length + (image?.data.length ?? 0);
      for (const choice of choices) size += choice.length;
    }
    batches.push({ ...whole, rows: whole.rows.slice(start, end), start });
    start = end;
  } while (start < whole.rows.length);
  return batches;
}
