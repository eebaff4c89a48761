// A model inside its instance: puts a batch to the C API, and reads the result.

import { TextliteError } from "./errors.js";
import type { Instance } from "./instance.js";
import type { Batch, Outcome, Row, Settings } from "./requests.js";
import { readTensor, readTensorInfo, writeTensor } from "./tensors.js";
import type { Entity, Label, Labels, TensorInfo, Tokens } from "./types.js";

/** What a model tells about itself. */
export interface Facts {
  task: string;
  labels: string[];
  prompts: string[];
  signatures: string[];
  inputs: TensorInfo[];
  outputs: TensorInfo[];
}

// From textlite.h.
const ALL = -1;
const [BYTES, UTF16] = [0, 2];
const [RGB, RGBA] = [0, 1];
const [ALWAYS_ANSWER, EXPLAIN, MULTI_LABEL, SPANS] = [1, 2, 4, 8];
const OPTIONS_BYTES = 28;
const IMAGE_BYTES = 24;

// The C API reads a threshold of 0 as none. The float just below keeps the same scores as 0 would.
const JUST_BELOW_ZERO = -(2 ** -149);

export class Runner {
  readonly facts: Facts;
  readonly #instance: Instance;
  readonly #model: number;

  constructor(instance: Instance, model: number) {
    this.#instance = instance;
    this.#model = model;
    const strings = (name: string) => instance.list(name, [model], (item) => instance.string(item));
    const tensors = (name: string) => instance.list(name, [model], (item) => readTensorInfo(instance, item));
    this.facts = {
      task: instance.string(instance.call("model_task", model)),
      labels: strings("model_label"),
      prompts: strings("model_prompt"),
      signatures: strings("model_signature"),
      inputs: tensors("model_input"),
      outputs: tensors("model_output"),
    };
  }

  run(batch: Batch): Outcome[] {
    const instance = this.#instance;
    return instance.scope(() => {
      const result = this.#ask(batch);
      try {
        return batch.rows.map((row, input) => {
          const truncated = instance.call("result_truncated", result, input) !== 0;
          return { result: this.#read(batch, row, [result, input], truncated), truncated };
        });
      } finally {
        instance.call("result_free", result);
      }
    });
  }

  #ask(batch: Batch): number {
    const words = this.#arguments(batch);
    try {
      return this.#instance.make(batch.task, this.#model, ...words);
    } catch (error) {
      if (error instanceof TextliteError && !batch.single) this.#nameRow(error, batch);
      throw error;
    }
  }

  /** The C API counts within the batch, and does not name an only row. */
  #nameRow(error: TextliteError, batch: Batch): void {
    const place = (index: number) => `index ${batch.start + index}: `;
    if (batch.rows.length === 1) {
      this.run({ ...batch, rows: [] }); // throws if the fault is the call's, and not the row's
      error.message = place(0) + error.message;
    } else {
      error.message = error.message.replace(/^input (\d+): /, (_, index: string) => place(Number(index)));
    }
  }

  /** Those between the model and the result. */
  #arguments({ task, rows, settings }: Batch): number[] {
    const instance = this.#instance;
    if (task === "run") {
      const tensors = Object.entries(rows[0].tensors ?? {});
      const fields = tensors.flatMap(([name, given]) =>
        writeTensor(instance, name, given, this.facts.inputs),
      );
      return [instance.words(fields), tensors.length];
    }
    const texts = (of: (row: Row) => string | readonly string[] | undefined) => {
      const strings = rows.flatMap((row) => of(row) ?? []);
      return strings.length === 0 ? 0 : instance.words(strings.flatMap((text) => instance.text(text)));
    };
    const words = [task.endsWith("images") ? this.#images(rows) : texts((row) => row.text)];
    if (["classify", "similarity", "answer", "tokenize"].includes(task)) words.push(texts((row) => row.pair));
    if (task === "choose") {
      const counts = rows.map((row) => row.choices?.length ?? 0);
      words.push(
        texts((row) => row.choices),
        instance.words(counts),
      );
    }
    return [...words, rows.length, this.#options(settings)];
  }

  #images(rows: Row[]): number {
    const images = rows.flatMap((row) => row.image ?? []);
    const fields = images.flatMap(({ data, width, height }) => {
      const format = data.length === 3 * width * height ? RGB : RGBA;
      return [IMAGE_BYTES, this.#instance.copy(data), width, height, format, 0];
    });
    return this.#instance.words(fields);
  }

  #options(settings: Settings): number {
    const { topK, threshold, prompt, languages, template, alwaysAnswer, explain, multiLabel } = settings;
    const instance = this.#instance;
    const options = instance.words([
      OPTIONS_BYTES,
      topK === 0 ? ALL : Math.min(topK ?? 0, 2 ** 31 - 1),
      0,
      instance.cString(prompt, "prompt"),
      instance.cString(languages, "languages"),
      (alwaysAnswer ? ALWAYS_ANSWER : 0) |
        (explain ? EXPLAIN : 0) |
        (multiLabel ? MULTI_LABEL : 0) |
        (settings.spans ? SPANS : 0),
      instance.cString(template, "template"),
    ]);
    instance.view.setFloat32(options + 8, threshold === 0 ? JUST_BELOW_ZERO : (threshold ?? 0), true);
    return options;
  }

  /** `place` is the result and the row's index in it. */
  #read({ task }: Batch, row: Row, place: number[], truncated: boolean): unknown {
    const instance = this.#instance;
    switch (task) {
      case "embed":
      case "embed_images":
        return this.#numbers(place);
      case "similarity":
        return this.#numbers(place)[0];
      case "tag":
        return this.#spans(place, row.text ?? "");
      case "answer": {
        const { text, start, end, score } = this.#spans(place, row.pair ?? "")[0];
        return { text, start, end, score, truncated };
      }
      case "tokenize":
        return this.#tokens(place, row, truncated);
      case "run": {
        const tensors = instance.list("result_tensor", [place[0]], (item) => readTensor(instance, item));
        return Object.fromEntries(tensors.map((tensor) => [tensor.name, tensor]));
      }
      default:
        return this.#labels(place, row.text ?? "", truncated);
    }
  }

  #numbers(place: number[]): Float32Array {
    const count = this.#instance.call("result_count", ...place);
    return new Float32Array(
      this.#instance.buffer(this.#instance.call("result_embedding", ...place), 4 * count),
    );
  }

  #labels(place: number[], input: string, truncated: boolean): Labels {
    const instance = this.#instance;
    const empty = (): Labels =>
      Object.assign([] as Label[], { truncated, more: [], evidence: [], spans: [] });
    const groups = [empty()];
    for (const item of instance.list("result_label", place, (address) => address)) {
      const group = instance.word(item, 3);
      while (groups.length <= group) groups.push(empty());
      const label = instance.string(instance.word(item, 0));
      groups[group].push({ label, score: instance.float(item, 1), index: instance.integer(item, 2) });
    }
    groups[0].more = groups.slice(1);
    groups[0].spans = this.#spans(place, input);
    for (const { text, start, end, score } of this.#spans(place, input, "result_evidence")) {
      groups[0].evidence.push({ text, start, end, weight: score });
    }
    return groups[0];
  }

  #spans(place: number[], text: string, list = "result_span"): Entity[] {
    const instance = this.#instance;
    const items = instance.list(list, place, (address) => address);
    const offsets = items.map((item): [number, number] => [instance.word(item, 3), instance.word(item, 4)]);
    this.#toUtf16(text, offsets);
    return items.map((item, index) => {
      const [start, end] = offsets[index];
      const label = instance.string(instance.word(item, 0));
      return { label, text: text.slice(start, end), start, end, score: instance.float(item, 5) };
    });
  }

  #tokens(place: number[], { text = "", pair = "" }: Row, truncated: boolean): Tokens {
    const instance = this.#instance;
    const items = instance.list("result_token", place, (address) => address);
    const offsets = items.map((item): [number, number] => [instance.word(item, 4), instance.word(item, 5)]);
    [text, pair].forEach((side, sequence) => {
      const own = offsets.filter((_, index) => instance.integer(items[index], 3) === sequence);
      this.#toUtf16(side, own);
    });
    return {
      ids: items.map((item) => instance.integer(item, 1)),
      tokens: items.map((item) => instance.string(instance.word(item, 0))),
      offsets,
      typeIds: items.map((item) => instance.integer(item, 2)),
      truncated,
    };
  }

  /** In place, from bytes. */
  #toUtf16(text: string, spans: [number, number][]): void {
    const instance = this.#instance;
    if (spans.length === 0 || !/[\u0080-\uffff]/.test(text)) return;
    const offsets = instance.words(spans.flat());
    // A struct that C takes by value goes by address in WebAssembly.
    instance.check(
      "convert_offsets",
      instance.words(instance.text(text)),
      BYTES,
      UTF16,
      offsets,
      2 * spans.length,
    );
    spans.forEach((span, index) => {
      span[0] = instance.word(offsets, 2 * index);
      span[1] = instance.word(offsets, 2 * index + 1);
    });
  }
}
