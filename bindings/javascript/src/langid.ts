// The module "textlite/langid": the built-in language model, which only `loadLangid` fetches.

import { type Langid, type LangidLoadOptions, loadIdentifier } from "./identifier.js";

export type { Langid, LangidLoadOptions };

/** Where the built-in model is. To run it in a worker, load this there and call `identifyLanguage`. */
export const langidUrl = new URL("./languages.tflite", import.meta.url);

export function loadLangid(options: LangidLoadOptions = {}): Promise<Langid> {
  return loadIdentifier(langidUrl, options);
}
