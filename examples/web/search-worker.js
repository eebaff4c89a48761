// Holds the index, so that embedding never blocks the page. Each order gets one answer, in turn.

import { createIndex } from "./textlite/search.js";

let index;

/** A Markdown file's first heading, or else the file's name. */
const titleOf = (name, text) => /^\s*# +(.+)/.exec(text)?.[1] ?? name.replace(/\.[^.]*$/, "");

async function textOf(file) {
  const bytes = await file.arrayBuffer();
  let text;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new Error("it is not UTF-8 text", { cause });
  }
  if (text.includes("\0")) throw new Error("it is not UTF-8 text");
  if (!text.trim()) throw new Error("it is empty");
  return text;
}

async function obey({ model, file, query }) {
  if (model) {
    index = await createIndex(model);
  } else if (file) {
    const text = await textOf(file);
    index.add({ id: file.name, title: titleOf(file.name, text), text });
  } else {
    const start = performance.now();
    return { hits: index.search(query, { topK: 5 }), milliseconds: performance.now() - start };
  }
  return index.size;
}

let turn = Promise.resolve();
addEventListener("message", ({ data }) => {
  turn = turn
    .then(() => obey(data))
    .then(
      (value) => postMessage({ value }),
      (error) => postMessage({ failure: error.message }),
    );
});
