/// <reference lib="esnext.disposable" preserve="true" />

import { checkOptions, InputError } from "./errors.js";
import {
  type Batch,
  choiceRows,
  imageRows,
  type Outcome,
  pairRows,
  type Rows,
  settingsOf,
  type TaskName,
  tensorRows,
  textRows,
} from "./requests.js";
import type { Facts } from "./runner.js";
import type {
  Answer,
  AnswerOptions,
  CallOptions,
  ChooseOptions,
  ClassifyOptions,
  EmbedOptions,
  Entity,
  Image,
  Labels,
  LanguageOptions,
  RankOptions,
  TagOptions,
  Tensor,
  TensorInfo,
  TensorInput,
  Tokens,
} from "./types.js";

type Texts = readonly string[];
type Paired<Options, Pair> = Options & { pair?: Pair };
/** A worker's answer is a promise. */
type Reply<Async extends boolean, Value> = Async extends true ? Promise<Value> : Value;

/** @internal */
export interface Job {
  whole: Batch;
  signal: AbortSignal | undefined;
  /** From an outcome for each row, to what the caller gets. */
  finish: (outcomes: Outcome[]) => unknown;
}

const RANK = ["topK", "threshold"];
const CLASSIFY = ["prompt", "explain", ...RANK];
const EMBED = ["prompt", "onTruncated"];

/** @internal */
export function releasedError(): InputError {
  return new InputError("the model was released; load it again to use it");
}

/** The calls of a model, here or in a worker. One text gives one result, and an array gives an array. */
export abstract class Tasks<Async extends boolean> implements Disposable {
  /** Such as "text-classification"; "unknown" for a model that takes only tensors. */
  readonly task: string;
  readonly labels: readonly string[];
  /** Their names. */
  readonly prompts: readonly string[];
  readonly signatures: readonly string[];
  readonly inputs: readonly TensorInfo[];
  readonly outputs: readonly TensorInfo[];
  /** Whether it runs on the kernels for relaxed SIMD. */
  readonly relaxedSimd: boolean;
  #hasWarned = false;

  /** @internal */
  constructor(facts: Facts, relaxedSimd: boolean) {
    ({
      task: this.task,
      labels: this.labels,
      prompts: this.prompts,
      signatures: this.signatures,
      inputs: this.inputs,
      outputs: this.outputs,
    } = facts);
    this.relaxedSimd = relaxedSimd;
  }

  /** Gives the model's memory back. Later calls fail, and results stay valid. */
  abstract release(): void;

  [Symbol.dispose](): void {
    this.release();
  }

  /** @internal `prepare` throws for bad arguments, which a worker's call turns into a rejection. */
  protected abstract perform(prepare: () => Job): unknown;

  #call(task: TaskName, options: EmbedOptions, known: string[], read: () => Rows): unknown {
    return this.perform(() => {
      checkOptions(options, [...known, "signal"]);
      options.signal?.throwIfAborted();
      const whole = { task, ...read(), settings: settingsOf(options), start: 0 };
      const finish = (outcomes: Outcome[]) => {
        if (known.includes("onTruncated")) this.#reportCuts(outcomes, options);
        return whole.single ? outcomes[0].result : outcomes.map(({ result }) => result);
      };
      return { whole, signal: options.signal, finish };
    });
  }

  /** For results that have no `truncated` of their own. */
  #reportCuts(outcomes: Outcome[], { onTruncated }: EmbedOptions): void {
    outcomes.forEach(({ truncated }, index) => {
      if (!truncated) return;
      if (onTruncated) {
        onTruncated(index);
      } else if (!this.#hasWarned) {
        this.#hasWarned = true;
        console.warn("textlite: a text was too long for the model, and was cut; onTruncated tells which");
      }
    });
  }

  /** Labels, best first. One text with many pairs ranks passages for a query, on a cross-encoder. */
  classify(text: string, options?: Paired<ClassifyOptions, string>): Reply<Async, Labels>;
  classify(text: Texts, options?: Paired<ClassifyOptions, string | Texts>): Reply<Async, Labels[]>;
  classify(text: string, options: ClassifyOptions & { pair: Texts }): Reply<Async, Labels[]>;
  classify(text: unknown, options: Paired<ClassifyOptions, unknown> = {}): unknown {
    return this.#call("classify", options, ["pair", ...CLASSIFY], () =>
      options.pair === undefined ? textRows(text) : pairRows(text, options.pair),
    );
  }

  embed(text: string, options?: EmbedOptions): Reply<Async, Float32Array>;
  embed(text: Texts, options?: EmbedOptions): Reply<Async, Float32Array[]>;
  embed(text: unknown, options: EmbedOptions = {}): unknown {
    return this.#call("embed", options, EMBED, () => textRows(text));
  }

  /** How alike each text and its pair are: the cosine, unless the checkpoint names another measure. */
  similarity(text: string, pair: string, options?: EmbedOptions): Reply<Async, number>;
  similarity(text: string | Texts, pair: Texts, options?: EmbedOptions): Reply<Async, number[]>;
  similarity(text: Texts, pair: string, options?: EmbedOptions): Reply<Async, number[]>;
  similarity(text: unknown, pair: unknown, options: EmbedOptions = {}): unknown {
    return this.#call("similarity", options, EMBED, () => pairRows(text, pair));
  }

  /** Entities, from left to right. A long text is read whole. */
  tag(text: string, options?: TagOptions): Reply<Async, Entity[]>;
  tag(text: Texts, options?: TagOptions): Reply<Async, Entity[][]>;
  tag(text: unknown, options: TagOptions = {}): unknown {
    return this.#call("tag", options, ["threshold"], () => textRows(text));
  }

  /** The context's best span for the question: empty if none answers it, unless `alwaysAnswer`. */
  answer(question: string, context: string, options?: AnswerOptions): Reply<Async, Answer>;
  answer(question: string | Texts, context: Texts, options?: AnswerOptions): Reply<Async, Answer[]>;
  answer(question: Texts, context: string, options?: AnswerOptions): Reply<Async, Answer[]>;
  answer(question: unknown, context: unknown, options: AnswerOptions = {}): unknown {
    return this.#call("answer", options, ["alwaysAnswer"], () =>
      pairRows(question, context, ["question", "context"]),
    );
  }

  /** The likeliest words for the first "[MASK]" or "<mask>". Those for later ones are in `more`. */
  fillMask(text: string, options?: RankOptions): Reply<Async, Labels>;
  fillMask(text: Texts, options?: RankOptions): Reply<Async, Labels[]>;
  fillMask(text: unknown, options: RankOptions = {}): unknown {
    return this.#call("fill_mask", options, RANK, () => textRows(text));
  }

  /**
   * All the choices as labels, best first, from an embedder, a cross-encoder, an NLI model or one for multiple
   * choice. Many texts share one array of them, or have one each.
   */
  choose(text: string, choices: Texts, options?: ChooseOptions): Reply<Async, Labels>;
  choose(text: Texts, choices: Texts | readonly Texts[], options?: ChooseOptions): Reply<Async, Labels[]>;
  choose(text: unknown, choices: unknown, options: ChooseOptions = {}): unknown {
    const known = ["template", "multiLabel", ...CLASSIFY];
    return this.#call("choose", options, known, () => choiceRows(text, choices));
  }

  /** For a classifier of languages. "und" leads where a text has none, or the best is below its threshold. */
  identifyLanguage(text: string, options?: LanguageOptions): Reply<Async, Labels>;
  identifyLanguage(text: Texts, options?: LanguageOptions): Reply<Async, Labels[]>;
  identifyLanguage(text: unknown, options: LanguageOptions = {}): unknown {
    return this.#call("identify_language", options, ["languages", "spans", ...RANK], () => textRows(text));
  }

  classifyImage(image: Image, options?: RankOptions): Reply<Async, Labels>;
  classifyImage(image: readonly Image[], options?: RankOptions): Reply<Async, Labels[]>;
  classifyImage(image: unknown, options: RankOptions = {}): unknown {
    return this.#call("classify_images", options, RANK, () => imageRows(image));
  }

  embedImage(image: Image, options?: CallOptions): Reply<Async, Float32Array>;
  embedImage(image: readonly Image[], options?: CallOptions): Reply<Async, Float32Array[]>;
  embedImage(image: unknown, options: CallOptions = {}): unknown {
    return this.#call("embed_images", options, [], () => imageRows(image));
  }

  /** Tokens, with no prompt and no padding, cut to the model's length unless it tags or answers. */
  tokenize(text: string, options?: Paired<CallOptions, string>): Reply<Async, Tokens>;
  tokenize(text: Texts, options?: Paired<CallOptions, string | Texts>): Reply<Async, Tokens[]>;
  tokenize(text: string, options: CallOptions & { pair: Texts }): Reply<Async, Tokens[]>;
  tokenize(text: unknown, options: Paired<CallOptions, unknown> = {}): unknown {
    return this.#call("tokenize", options, ["pair"], () =>
      options.pair === undefined ? textRows(text) : pairRows(text, options.pair),
    );
  }

  /** Runs the graph once, on tensors by name. Quantized ones come and go as the stored integers. */
  run(inputs: Record<string, TensorInput>, options?: CallOptions): Reply<Async, Record<string, Tensor>>;
  run(inputs: unknown, options: CallOptions = {}): unknown {
    return this.#call("run", options, [], () => tensorRows(inputs));
  }
}
