// "textlite/search", on the index of the conformance set.

import { createIndex, DamagedError, InputError, loadIndex } from "textlite/search";
import { bytesAt, check, fails, fileUrl, same } from "./tools.js";

const searches = async () => (await fetch(fileUrl("search/documents.json"))).json();

/** The record counts code points. */
function checkHits(index, { documents, examples, tolerance }) {
  for (const { text, mode, rerank, top_k: topK, answer } of examples) {
    const expected = answer.hits.map((hit) => {
      const whole = [...documents.find(({ id }) => id === hit.id).text];
      const [start, end] = [hit.start, hit.end].map((offset) => whole.slice(0, offset).join("").length);
      return { ...hit, start, end };
    });
    same(index.search(text, { mode, rerank, topK }), expected, tolerance, `${text} by ${mode}`);
  }
}

const optionsOf = (record, more) => ({ reranker: fileUrl(record.reranker), cache: false, ...more });

export default {
  "the command's index gives the oracles' hits on both sets of kernels": async () => {
    const record = await searches();
    for (const relaxedSimd of [false, true]) {
      const options = optionsOf(record, { relaxedSimd });
      checkHits(await loadIndex(fileUrl(record.model), fileUrl(record.index), options), record);
    }
  },

  "so does one that is built, changed and stored here": async () => {
    const record = await searches();
    const index = await createIndex(fileUrl(record.model), optionsOf(record, { language: "en" }));
    index.add([
      { id: "gone", text: "good films" },
      ...record.documents.slice(0, 3),
      { id: "good", text: "bad" },
    ]);
    for (const document of record.documents.slice(3)) index.add(document);
    same(
      [index.remove(["gone", "absent"]), index.remove("gone"), index.size],
      [1, 0, record.documents.length],
    );
    same(
      index.ids(),
      record.documents.map(({ id }) => id),
    );
    checkHits(index, record);
    checkHits(await loadIndex(fileUrl(record.model), index.toBytes(), optionsOf(record)), record);
    same(
      index.search(["", "good"], { topK: 0 }).map(({ length }) => length),
      [0, record.documents.length],
    );
    check(index.search("good ".repeat(99)).truncated, "a long query is not marked");
  },

  "a wrong index, model or argument is refused": async () => {
    const record = await searches();
    const [model, bytes] = [fileUrl(record.model), await bytesAt(fileUrl(record.index))];
    const options = { cache: false };
    await fails(() => loadIndex(fileUrl("embedder"), bytes, options), InputError, /^the index: .*made with/);
    await fails(() => loadIndex(model, bytes.subarray(0, 900), options), DamagedError, /cut short/);
    await fails(() => createIndex(fileUrl("classifier"), options), InputError, /embeds texts/);
    const index = await loadIndex(model, bytes, options);
    await fails(
      () =>
        index.add([
          { id: "a", text: "good" },
          { id: "b", text: "" },
        ]),
      InputError,
      /'b'.*empty/,
    );
    await fails(() => index.add({ id: 1, text: "good" }), TypeError, /document.id must be a string/);
    await fails(() => index.search("a", { rerank: true }), InputError, /no reranker/);
    await fails(() => index.search("a", { mode: "both" }), InputError, /mode/);
    await fails(() => index.search("a", { top_k: 1 }), TypeError, /no option/);
    same(index.size, record.documents.length);
    index.release();
    await fails(() => index.search("a"), InputError, /released/);
  },
};
