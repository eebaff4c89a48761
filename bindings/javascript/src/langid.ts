// The module "textlite/langid": the built-in language model, which only `loadLangid` fetches.

import { load } from "./index.js";
import { checkLoadOptions } from "./loading.js";
import type { Labels, LanguageOptions, LoadOptions, ModelSource } from "./types.js";

/** Where the built-in model is. To run it in a worker, load this there and call `identifyLanguage`. */
export const langidUrl = new URL("./languages.tflite", import.meta.url);

/** Languages, best first. "und" leads where a text has none, or the best is below the model's threshold. */
export interface Langid extends Disposable {
  (text: string, options?: LanguageOptions): Labels;
  (text: readonly string[], options?: LanguageOptions): Labels[];
  /** The codes that it knows. */
  readonly languages: readonly string[];
  release(): void;
}

export interface LangidLoadOptions extends LoadOptions {
  /** A trained classifier of languages, in place of the built-in one. */
  model?: ModelSource;
}

export async function loadLangid(options: LangidLoadOptions = {}): Promise<Langid> {
  checkLoadOptions(options, "model");
  const { model: source = langidUrl, ...rest } = options;
  const model = await load(source, rest);
  const release = model.release.bind(model);
  return Object.assign(model.identifyLanguage.bind(model), {
    languages: model.labels.filter((label) => label !== "und"),
    release,
    [Symbol.dispose]: release,
  });
}
