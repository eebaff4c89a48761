// These need the engine's gc().

import { InputError, TooLargeError } from "textlite";
import { checkRecord } from "./conformance.js";
import { APIS, bytesAt, check, classifies, fails, fileUrl, loadWithExports, records, same } from "./tools.js";

/** Where a large block goes. Unlike the memory's size, it shows the smallest leak in each call. */
function topOfHeap({ malloc, free }) {
  const block = malloc(1 << 22);
  free(block);
  return block >>> 0;
}

async function staysFlat(name, rounds, round) {
  const { model, exports } = await loadWithExports(fileUrl(name));
  for (let index = 0; index < 100; index++) await round(model, index);
  const before = topOfHeap(exports);
  for (let index = 0; index < rounds; index++) await round(model, index);
  const growth = topOfHeap(exports) - before;
  check(growth < 4 * rounds, `${name} grew by ${growth} bytes`);
}

/** Pages that nobody touches cost nothing. */
function takeAll({ malloc }, smallest) {
  const blocks = [];
  for (let size = 1 << 30; size >= smallest; size >>= 1) {
    for (let block; (block = malloc(size));) blocks.push(block);
  }
  return blocks;
}

export default {
  "100,000 calls leave memory flat": () =>
    staysFlat("ngrams_8_bits", 100_000, (model, index) => model.classify(`the film was good ${index % 100}`)),

  async "other kinds of result, and errors, leave memory flat"() {
    await staysFlat("tagger", 2000, async (model) => {
      model.tag(["Zoë 😀"]);
      model.tokenize("Zoë", { pair: "😀" });
      await fails(() => model.embed("a", { prompt: "b" }), InputError, /cannot embed/);
    });
  },

  async "100 loads and releases leave no instance behind"() {
    const bytes = await bytesAt(fileUrl("classifier"));
    const [models, memories] = [[], []];
    const loadOnce = async () => {
      const { model, exports } = await loadWithExports(bytes);
      await classifies(model);
      model.release();
      models.push(model);
      memories.push(new WeakRef(exports.memory));
    };
    for (let index = 0; index < 100; index++) await loadOnce();
    await new Promise((resolve) => setTimeout(resolve));
    globalThis.gc();
    same([models.length, memories.filter((memory) => memory.deref()).length], [100, 0]);
  },

  async "the engine finds room for hundreds of models in turn"() {
    const bytes = await bytesAt(fileUrl("words_8_bits"));
    for (let index = 0; index < 300; index++) (await APIS.direct.load(bytes)).release();
  },

  async "addresses past 2 GB work"() {
    for (const name of ["classifier", "embedder", "tagger"]) {
      const { model } = await loadWithExports(fileUrl(name), ({ malloc }) => {
        check(malloc(2 ** 30) && malloc(2 ** 30 + 2 ** 28), "the engine has no 2 GB");
      });
      await checkRecord(model, (await records())[name]);
      model.release();
    }
  },

  async "a call that runs out of memory says so, and the model goes on"() {
    const { model, exports } = await loadWithExports(fileUrl("tagger"));
    const spare = exports.malloc(1 << 21);
    const blocks = takeAll(exports, 1 << 12);
    exports.free(spare);
    await fails(() => model.tag("a ".repeat(1e6)), TooLargeError, /do not fit the engine's memory/);
    await fails(() => model.tokenize("a ".repeat(3e5)), TooLargeError, /ran out of memory/);
    blocks.forEach((block) => exports.free(block));
    await checkRecord(model, (await records()).tagger);
    model.release();
  },
};
