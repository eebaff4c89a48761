// A user's program, for Vite to build and for tsc to check against the package's types.

import { type Entity, InputError, type Labels, load, type Model } from "textlite";
import { loadLangid } from "textlite/langid";
import { load as loadInWorker } from "textlite/worker";

const text = new URLSearchParams(location.search).get("text") ?? "";

async function answers(): Promise<string[]> {
  using model = await load("/sst2.tflite");
  using shared = await loadInWorker("/sst2.tflite", { workers: 2 });
  using langid = await loadLangid();
  const one: Labels = model.classify(text);
  const many: Labels[] = await shared.classify([text, text], { topK: 1 });
  return [one, ...many, langid("Bonjour tout le monde")].map(([best]) => best.label);
}

export function typesOf(
  model: Model,
  error: unknown,
): [Float32Array, number[], Entity[][], Labels[], boolean] {
  // @ts-expect-error Options are in camel case.
  model.classify("a", { top_k: 1 });
  // @ts-expect-error Only a worker gives promises.
  model.embed("a").then(console.log);
  const ranked = model.classify("a", { pair: ["b"] });
  return [
    model.embed("a"),
    model.similarity("a", ["b"]),
    model.tag(["a"]),
    ranked,
    error instanceof InputError,
  ];
}

answers().then((labels) => (document.querySelector("output")!.textContent = labels.join(" ")), reportError);
