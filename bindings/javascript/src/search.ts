/// <reference lib="esnext.disposable" preserve="true" />

// The module "textlite/search". It has WebAssembly of its own, so pages that do not search download none of it.

import { compile, usesRelaxedSimd } from "./compile.js";
import { checkOptions, InputError, TextliteError, wrongType } from "./errors.js";
import type { Instance } from "./instance.js";
import { checkLoadOptions, loadInto } from "./loading.js";
import { checkText, textRows } from "./requests.js";
import type { LoadOptions, ModelSource } from "./types.js";
import { Upload } from "./upload.js";

export { clearCache } from "./cache.js";
export {
  DamagedError,
  InputError,
  IoError,
  TextliteError,
  TooLargeError,
  UnsupportedError,
} from "./errors.js";
export type { Index };

export interface IndexDocument {
  id: string;
  /** Of any length: it is cut into passages. */
  text: string;
  /** It is read with each passage. */
  title?: string;
}

/** A document, with its best passage. */
export interface Hit {
  id: string;
  score: number;
  title: string;
  /** The `slice(start, end)` of the document's text. */
  text: string;
  start: number;
  end: number;
}

/** An array of hits, best first. */
export interface Hits extends Array<Hit> {
  /** The query, or with a reranker the query and a passage, was cut to fit a model. */
  truncated: boolean;
}

export interface SearchOptions {
  /** The most documents to give: 0 for all, and by default 10. */
  topK?: number;
  mode?: "hybrid" | "vectors" | "keywords";
  /** By default, whether the index was given a `reranker`. */
  rerank?: boolean;
  /** How many hits the reranker reads. By default 30, and never fewer than `topK`. */
  candidates?: number;
}

/** `onProgress` hears of each file in turn. */
export interface IndexLoadOptions extends LoadOptions {
  /** A cross-encoder, whose scores then order the hits. */
  reranker?: ModelSource;
}

export interface IndexOptions extends IndexLoadOptions {
  /** The language in which to stem all words, such as "de", or "none". By default each document's own. */
  language?: string;
  /** Each is one of the model's prompts, or a text to put first. By default the model's own for that use. */
  queryPrompt?: string;
  documentPrompt?: string;
  /** The longest passage. By default 256, or the model's limit if that is lower. */
  passageTokens?: number;
}

// From textlite.h and search.h.
const [ALL, BORROW, UTF16] = [-1, 1, 2];
const MODES = ["hybrid", "vectors", "keywords"];
const [INDEX_OPTIONS_BYTES, DOCUMENT_BYTES, SEARCH_OPTIONS_BYTES] = [20, 28, 24];

/** Addresses within an instance. `reranker` is 0 for none. */
interface Loaded {
  instance: Instance;
  model: number;
  reranker: number;
}

/** 0, the C API's default, for undefined. */
function countOf(value: unknown, name: string, least: number): number {
  if (value === undefined) return 0;
  if (typeof value !== "number") throw wrongType(name, "a number", value);
  if (!(value >= least && Math.floor(value) === value)) {
    throw new InputError(`${name} is ${value}; give a whole number from ${least}`);
  }
  return Math.min(value, 2 ** 31 - 1);
}

/** In the order of textlite_document. */
function fieldsOf(document: unknown, name: string): string[] {
  if (typeof document !== "object" || document === null) throw wrongType(name, "{ id, text }", document);
  const { id, text, title = "" } = document as Partial<IndexDocument>;
  return Object.entries({ id, text, title }).map(([key, value]) => checkText(value, `${name}.${key}`));
}

/** Reads the result that a function of the C API makes, and frees it. */
function withResult<Value>(
  instance: Instance,
  name: string,
  words: number[],
  read: (result: number) => Value,
): Value {
  const result = instance.make(name, ...words);
  try {
    return read(result);
  } finally {
    instance.call("result_free", result);
  }
}

function hitsOf(instance: Instance, result: number, input: number): Hits {
  const hits = instance.list("result_hit", [result, input], (hit) => {
    const [id, title, text] = [0, 2, 4].map((field) =>
      instance.string(instance.word(hit, field), instance.word(hit, field + 1)),
    );
    return {
      id,
      score: instance.float(hit, 8),
      title,
      text,
      start: instance.word(hit, 6),
      end: instance.word(hit, 7),
    };
  });
  return Object.assign(hits, { truncated: instance.call("result_truncated", result, input) !== 0 });
}

/** Documents to search by meaning and by keyword; `loadIndex` and `createIndex` make one. Its calls are synchronous. */
class Index implements Disposable {
  /** Whether it runs on the kernels for relaxed SIMD. */
  readonly relaxedSimd: boolean;
  #instance: Instance | undefined;
  readonly #index: number;
  readonly #reranker: number;

  /** @internal */
  constructor({ instance, reranker }: Loaded, index: number, relaxedSimd: boolean) {
    this.#instance = instance;
    this.#index = index;
    this.#reranker = reranker;
    this.relaxedSimd = relaxedSimd;
  }

  #use<Value>(action: (instance: Instance) => Value): Value {
    const instance = this.#instance;
    if (!instance) throw new InputError("the index was released; load it again to use it");
    return instance.scope(() => action(instance));
  }

  /** How many documents it has. */
  get size(): number {
    return this.#use((instance) => instance.call("index_count", this.#index));
  }

  /** In the order in which they were added. */
  ids(): string[] {
    return this.#use((instance) =>
      withResult(instance, "index_ids", [this.#index], (result) =>
        hitsOf(instance, result, 0).map(({ id }) => id),
      ),
    );
  }

  /** Each replaces the one that has its id. If one is empty, or an id comes twice, it fails and adds none. */
  add(documents: IndexDocument | readonly IndexDocument[]): void {
    const all = Array.isArray(documents)
      ? Array.from(documents, (each, index) => fieldsOf(each, `documents[${index}]`))
      : [fieldsOf(documents, "document")];
    this.#use((instance) => {
      const words = all.flatMap((fields) => [
        DOCUMENT_BYTES,
        ...fields.flatMap((text) => instance.text(text)),
      ]);
      instance.check("index_add", this.#index, instance.words(words), all.length);
    });
  }

  /** Gives how many of them were there. */
  remove(ids: string | readonly string[]): number {
    const { rows } = textRows(ids, "ids");
    return this.#use((instance) => {
      const texts = instance.words(rows.flatMap(({ text = "" }) => instance.text(text)));
      return instance.make("index_remove", this.#index, texts, rows.length);
    });
  }

  /** The best documents, each with its best passage. An empty query has none. */
  search(query: string, options?: SearchOptions): Hits;
  search(query: readonly string[], options?: SearchOptions): Hits[];
  search(query: unknown, options: SearchOptions = {}): unknown {
    checkOptions(options, ["topK", "mode", "rerank", "candidates"]);
    const { topK, mode = "hybrid", rerank = this.#reranker !== 0, candidates } = options;
    if (!MODES.includes(mode)) throw new InputError(`mode is "${mode}"; give one of ${MODES.join(", ")}`);
    if (rerank && this.#reranker === 0) {
      throw new InputError("there is no reranker; give one to loadIndex or createIndex");
    }
    const { rows, single } = textRows(query, "query");
    return this.#use((instance) => {
      const texts = instance.words(rows.flatMap(({ text = "" }) => instance.text(text)));
      const settings = instance.words([
        SEARCH_OPTIONS_BYTES,
        topK === 0 ? ALL : countOf(topK, "topK", 0),
        MODES.indexOf(mode),
        UTF16,
        countOf(candidates, "candidates", 1),
        rerank ? this.#reranker : 0,
      ]);
      const lists = withResult(
        instance,
        "index_search",
        [this.#index, texts, rows.length, settings],
        (result) => rows.map((_, input) => hitsOf(instance, result, input)),
      );
      return single ? lists[0] : lists;
    });
  }

  /** The index as a file's bytes, to store and give to `loadIndex` later. */
  toBytes(): Uint8Array<ArrayBuffer> {
    return this.#use((instance) =>
      withResult(instance, "index_save_memory", [this.#index], (result) => {
        const size = instance.words([0]);
        const address = instance.call("result_bytes", result, size);
        return new Uint8Array(instance.buffer(address, instance.word(size)));
      }),
    );
  }

  /** Lets the engine collect the index and its models. Later calls fail, and results stay valid. */
  release(): void {
    this.#instance = undefined;
  }

  [Symbol.dispose](): void {
    this.release();
  }
}

function searchModule(options: LoadOptions): Promise<WebAssembly.Module> {
  // Bundlers find the files by this very spelling. Without each `.href`, the minifier would join the two.
  return compile(options, "textlite-search", (relaxed) =>
    relaxed
      ? new URL("./textlite-search-relaxed.wasm", import.meta.url).href
      : new URL("./textlite-search-simd.wasm", import.meta.url).href,
  );
}

/** Without an instance, into a new one. `name` is what messages call a file that has none. */
async function loadFile<Value>(
  source: ModelSource,
  name: string,
  options: LoadOptions,
  instance: Instance | undefined,
  open: (upload: Upload) => Value,
): Promise<Value> {
  try {
    return await loadInto(source, options, searchModule(options), async (module, length) => {
      const upload = instance ? new Upload(instance, length ?? 0) : await Upload.begin(module, length);
      return {
        write: upload.write.bind(upload),
        open: () => open(upload),
        contents: () => upload.contents(),
      };
    });
  } catch (error) {
    if (error instanceof TextliteError || error instanceof TypeError) {
      error.message = error.message.replace(/^the model/, name);
    }
    throw error;
  }
}

async function loadModels(source: ModelSource, options: IndexLoadOptions): Promise<Loaded> {
  const { instance, model } = await loadFile(source, "the model", options, undefined, (upload) => ({
    instance: upload.instance,
    model: upload.load(options),
  }));
  if (options.reranker === undefined) return { instance, model, reranker: 0 };
  const reranker = await loadFile(options.reranker, "the reranker", options, instance, (upload) =>
    upload.load({}),
  );
  return { instance, model, reranker };
}

/** Loads an index, and the model that it was made with. Both are fetched and cached as by `load`. */
export async function loadIndex(
  model: ModelSource,
  index: ModelSource,
  options: IndexLoadOptions = {},
): Promise<Index> {
  checkLoadOptions(options, "reranker");
  const loaded = await loadModels(model, options);
  const { instance } = loaded;
  const address = await loadFile(index, "the index", options, instance, (upload) =>
    instance.scope(() => instance.make("index_load_memory", loaded.model, ...upload.finish(), BORROW)),
  );
  return new Index(loaded, address, usesRelaxedSimd(options));
}

/** Makes an empty index, for a model that embeds texts. */
export async function createIndex(model: ModelSource, options: IndexOptions = {}): Promise<Index> {
  const names = ["language", "queryPrompt", "documentPrompt"] as const;
  checkLoadOptions(options, "reranker", "passageTokens", ...names);
  for (const name of names) if (options[name] !== undefined) checkText(options[name], name);
  const passageTokens = countOf(options.passageTokens, "passageTokens", 1);
  const loaded = await loadModels(model, options);
  const { instance } = loaded;
  const address = instance.scope(() => {
    const texts = names.map((name) => instance.cString(options[name], name));
    return instance.make(
      "index_create",
      loaded.model,
      instance.words([INDEX_OPTIONS_BYTES, ...texts, passageTokens]),
    );
  });
  return new Index(loaded, address, usesRelaxedSimd(options));
}
