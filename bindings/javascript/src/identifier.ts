// What both language modules share. Each names its own file, so that a bundler ships only that one.

import { load } from "./index.js";
import { checkLoadOptions } from "./loading.js";
import type { Labels, LanguageOptions, LoadOptions, ModelSource } from "./types.js";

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

export async function loadIdentifier(builtIn: URL, options: LangidLoadOptions): Promise<Langid> {
  checkLoadOptions(options, "model");
  const { model: source = builtIn, ...rest } = options;
  const model = await load(source, rest);
  const release = model.release.bind(model);
  return Object.assign(model.identifyLanguage.bind(model), {
    languages: model.labels.filter((label) => label !== "und"),
    release,
    [Symbol.dispose]: release,
  });
}
