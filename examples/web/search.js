// The search box: indexes the visitor's files with the open embedder, and searches them as the query changes.

import { element, note } from "./views.js";

const byId = (id) => document.getElementById(id);
const NEEDS_MODEL = "Open a model that embeds texts, such as all-MiniLM-L6-v2, to search your own files.";

/** By name. They are indexed again for another model. */
const files = new Map();
let embedder; // the model's file
let indexer;
let isAsking = false;

/** A worker with an index. Only a visitor who adds a file downloads it. */
class Indexer {
  #worker = new Worker(new URL("./search-worker.js", import.meta.url), { type: "module" });
  #waiting = [];

  constructor(model) {
    this.#worker.onmessage = ({ data }) => this.#waiting.shift()?.(data);
    this.#worker.onerror = () => this.stop("the search could not be started");
    this.ready = this.ask({ model });
  }

  async ask(order) {
    if (!this.#worker) throw new Error("the search was stopped");
    this.#worker.postMessage(order);
    const { value, failure } = await new Promise((resolve) => this.#waiting.push(resolve));
    if (failure) throw new Error(failure);
    return value;
  }

  stop(failure = "the search was stopped") {
    this.#worker?.terminate();
    this.#worker = undefined;
    for (const resolve of this.#waiting.splice(0)) resolve({ failure });
  }
}

const tell = (message) => (byId("search-facts").textContent = message);
const complain = (message) => byId("skipped").append(element("p", "error", message));

function hitView({ id, score, text }) {
  const heading = element("p", "source", element("bdi", "", id), element("span", "score", score.toFixed(3)));
  return element("li", "", heading, Object.assign(element("p", "passage", text), { dir: "auto" }));
}

/** One search is under way at a time, so quick typing builds up no queue. */
async function search() {
  if (isAsking) return;
  isAsking = true;
  for (let query, asked; indexer && (query !== byId("query").value || asked !== indexer);) {
    [query, asked] = [byId("query").value, indexer];
    const views = await asked.ask({ query }).then(
      ({ hits, milliseconds }) =>
        hits.length > 0
          ? [element("ol", "", ...hits.map(hitView)), note(`${milliseconds.toFixed(1)} ms`)]
          : [],
      (error) => [element("p", "error", error.message)],
    );
    if (asked === indexer) byId("hits").replaceChildren(...views);
  }
  isAsking = false;
}

async function index(added) {
  if (!embedder) return tell(NEEDS_MODEL);
  if (files.size === 0) return tell("Drop text or Markdown files anywhere on this page.");
  const own = (indexer ??= new Indexer(embedder));
  try {
    await own.ready;
  } catch (error) {
    return own === indexer && complain(error.message);
  }
  for (const [done, file] of added.entries()) {
    tell(`Indexing ${done + 1} of ${added.length}…`);
    const failure = await own.ask({ file }).then(
      () => undefined,
      (error) => error.message,
    );
    if (own !== indexer) return undefined;
    if (failure) {
      complain(`Skipped ${file.name}: ${failure}`);
      files.delete(file.name);
    }
    byId("query-field").hidden = false;
  }
  tell(`${files.size} ${files.size === 1 ? "file" : "files"}, by meaning and by keyword`);
  return search();
}

export const isModel = (file) => /\.(tflite|bin|model)$/i.test(file.name);

export function addFiles(added) {
  byId("skipped").replaceChildren();
  for (const file of added) {
    if (files.has(file.name)) complain(`${file.name} replaces the earlier file of that name.`);
    files.set(file.name, file);
  }
  index(added);
}

/** Undefined for a model that embeds no texts. */
export function useEmbedder(file) {
  indexer?.stop();
  [embedder, indexer] = [file, undefined];
  byId("query-field").hidden = true;
  for (const id of ["hits", "skipped"]) byId(id).replaceChildren();
  index([...files.values()]);
}

byId("add").addEventListener("click", () => byId("documents").click());
byId("documents").addEventListener("change", ({ target }) => {
  addFiles([...target.files]);
  target.value = "";
});
byId("query").addEventListener("input", search);
