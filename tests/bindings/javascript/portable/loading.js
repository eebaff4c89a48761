// Sources, progress, cancellation, and all that can go wrong with a model or a text.

import { DamagedError, InputError, IoError, TextliteError, TooLargeError } from "textlite";
import {
  APIS,
  bytesAt,
  check,
  classifies,
  fails,
  fileUrl,
  forBothApis,
  loadWithExports,
  mock,
  place,
  same,
} from "./tools.js";

export const BAD_DOWNLOADS = {
  "a 404": [{ status: 404, text: "gone" }, IoError, /\.tflite: the server answered 404/],
  "an HTML page": [
    { text: "\n  <!DOCTYPE html><title>App</title>" },
    DamagedError,
    /\.tflite: it is an HTML page/,
  ],
  "a cut connection": [{ half: "cut" }, IoError, /\.tflite: it was cut off after \d+ of 31146 bytes/],
  "half a file": [{ half: "end", chunked: true }, DamagedError, /\.tflite: .*cut or damaged/],
  "a damaged file": [{ damaged: true }, DamagedError, /\.tflite: .*damaged/],
  "an empty file": [{ text: "" }, DamagedError, /it is empty/],
  "no answer": [{ offline: true }, IoError, /\.tflite cannot be fetched/],
  "a file past 32 bits": [{ length: 5e9, half: "stall" }, TooLargeError, /5000 MB do not fit/],
  "a file past the memory": [{ length: 4.294e9, half: "stall" }, TooLargeError, /4294 MB do not fit/],
};

const shared = forBothApis((load) => ({
  async "every kind of source loads"() {
    const url = fileUrl("classifier");
    const bytes = await bytesAt(url);
    const padded = new Uint8Array([9, ...bytes, 9]);
    const sources = [new URL(url), await fetch(url), new Blob([bytes]), bytes.buffer, padded.subarray(1, -1)];
    for (const source of sources) await classifies(await load(source));
    await fails(() => load(sources[1]), InputError, /already been read/);
    await fails(() => load(undefined), TypeError, /must be a URL.*not undefined/);
  },

  async "progress ends at the file's size, however it is sent"() {
    // From another origin, a page sees the compressed length and is not told so.
    for (const [behaviour, server] of [[{}], [{ chunked: true }], [{ gzip: true }, place.otherUrl]]) {
      const steps = [];
      await classifies(
        await load((await mock(behaviour, server)).url, { onProgress: (step) => steps.push(step) }),
      );
      same(steps.at(-1), { loaded: 31146, total: 31146 });
      check(
        steps.every(({ loaded, total }) => !(loaded > total)),
        "progress passed the total",
      );
    }
  },

  async "a signal stops a download"() {
    const [{ url, set }, controller] = [await mock({ half: "stall" }), new AbortController()];
    const onProgress = () => setTimeout(() => controller.abort());
    await fails(() => load(url, { signal: controller.signal, onProgress }), DOMException, /abort/i);
    await set({});
    await fails(() => load(url, { signal: controller.signal }), DOMException, /abort/i);
    await classifies(await load(url));
  },

  async "a bad download names its cause, and spoils nothing"() {
    const earlier = await load(fileUrl("classifier"));
    const { url, set } = await mock({});
    for (const [behaviour, Class, pattern] of Object.values(BAD_DOWNLOADS)) {
      await set(behaviour);
      await fails(() => load(`${url}?key=secret`), Class, pattern);
    }
    await set({});
    await classifies(await load(`${url}?key=secret`));
    await classifies(earlier);
  },

  async "a missing .wasm file is named, and asked for again"() {
    const wasmFolder = `${place.otherUrl}/nowhere`;
    await fails(
      () => load(fileUrl("classifier"), { wasmFolder }),
      IoError,
      /nowhere\/textlite-\w+\.wasm: .* 404/,
    );
    await classifies(
      await load(fileUrl("classifier"), { wasmFolder: `${place.otherUrl}/node_modules/textlite/dist/` }),
    );
  },

  async "bad arguments are named, and the model goes on"() {
    const model = await load(fileUrl("classifier"));
    await fails(() => model.classify("ab\ud83d"), InputError, /^text has a lone surrogate at offset 2/);
    await fails(
      () => model.classify("a", { pair: ["😀", "\ude00"] }),
      InputError,
      /^pair\[1\] has a lone surrogate/,
    );
    await fails(() => model.classify("a", { prompt: "a\0" }), InputError, /NUL/);
    await fails(() => model.classify(["a", null]), TypeError, /^text\[1\] must be a string, not null/);
    await fails(() => model.classify(new Set("a")), TypeError, /^text must be a string or an array.*not Set/);
    await fails(() => model.classify("a", { top_k: 1 }), TypeError, /no option "top_k".*topK/);
    await fails(() => model.classify("a", { topK: -1 }), InputError, /topK is -1/);
    await fails(() => model.classify("a", { threshold: NaN }), InputError, /not a number/);
    await fails(() => model.embed([]), InputError, /^the model cannot embed texts: its task is text-class/);
    await fails(() => model.embed(["a"]), InputError, /^the model cannot embed texts/);
    await classifies(model);
  },

  async "an error names its row"() {
    const model = await load(fileUrl("fill_mask"));
    for (const index of [0, 1, 1024, 1030]) {
      const texts = [...Array(index).fill("[MASK]"), "no mask"];
      await fails(() => model.fillMask(texts), InputError, new RegExp(`^index ${index}: .*mask`, "i"));
    }
  },

  async "a call after release fails, and its results and other models stay"() {
    const [model, other] = [await load(fileUrl("embedder")), await load(fileUrl("classifier"))];
    const vector = await model.embed("a");
    const before = [...vector];
    model[Symbol.dispose]();
    model.release();
    await fails(() => model.embed("a"), InputError, /the model was released/);
    same(vector, before);
    await classifies(other);
  },
}));

export default {
  ...shared,

  async "a trap spoils only its own model"() {
    const other = await APIS.direct.load(fileUrl("classifier"));
    const { model, exports } = await loadWithExports(fileUrl("classifier"));
    new Uint8Array(exports.memory.buffer).fill(0xff);
    for (const text of ["a", "b"])
      await fails(() => model.classify(text), TextliteError, /crashed.*load the model again/);
    model.release();
    await classifies(other);
  },
};
