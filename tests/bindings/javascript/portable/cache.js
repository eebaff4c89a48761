// Only for a page.

import { clearCache, IoError } from "textlite";
import { BAD_DOWNLOADS } from "./loading.js";
import { APIS, classifies, fails, fileUrl, forBothApis, mock, place, same } from "./tools.js";

const MONDAY = { "last-modified": "Mon, 05 Jan 2026 10:00:00 GMT" };
const TUESDAY = { "last-modified": "Tue, 06 Jan 2026 10:00:00 GMT" };

async function isCached(url) {
  // A load waits for an earlier one's write, and this one then gives up.
  const controller = new AbortController();
  const loading = APIS.direct.load(url, { signal: controller.signal });
  controller.abort();
  await loading.catch(() => undefined);
  return (await caches.match(url)) !== undefined;
}

const shared = forBothApis((load) => ({
  async "a model is downloaded once, even if it is released at once"() {
    for (const [behaviour, server] of [
      [{}],
      [{ gzip: true, chunked: true }],
      [{ headers: MONDAY }, place.otherUrl],
    ]) {
      const { url, methods } = await mock(behaviour, server);
      (await load(url)).release();
      await classifies(await load(url));
      same(await methods(), "GET HEAD");
    }
  },

  async "a bad download is not cached"() {
    const { url, set } = await mock({});
    for (const [behaviour, Class, pattern] of Object.values(BAD_DOWNLOADS)) {
      await set(behaviour);
      await fails(() => load(url), Class, pattern);
      same(await isCached(url), false);
    }
    await set({});
    await load(url);
    same(await isCached(url), true);
  },

  async "a spoilt copy is downloaded again"() {
    const { url, methods } = await mock({});
    await load(url);
    await isCached(url);
    const cache = await caches.open("textlite");
    await cache.put(url, new Response("spoilt", await cache.match(url)));
    await classifies(await load(url));
    await classifies(await load(url));
    same(await methods(), "GET HEAD GET HEAD");
  },
}));

const { load } = APIS.direct;

export default {
  ...shared,

  async "a changed file is downloaded again"() {
    const servers = [
      [{}, {}],
      [{ headers: MONDAY }, { headers: TUESDAY }],
      [{ headers: {} }, { headers: {} }],
    ];
    for (const [before, after] of [...servers, [{ refuseHead: true }, { refuseHead: true }]]) {
      // These two files have the same length.
      const { url, set } = await mock({ ...before, file: "multi_label.tflite" });
      await load(url);
      await set({ ...after, file: "classifier.tflite" });
      await classifies(await load(url));
      await set({ offline: true });
      await classifies(await load(url));
    }
  },

  async "the copy serves while the server is down, but not once the file is gone"() {
    const { url, set } = await mock({});
    await load(url);
    for (const behaviour of [
      { offline: true },
      { status: 503, text: "" },
      { refuseHead: true, half: "stall" },
    ]) {
      await set(behaviour);
      await classifies(await load(url));
    }
    await set({ status: 404, text: "" });
    await fails(() => load(url), IoError, /404/);
    same(await isCached(url), false);
  },

  async "the caller or the server may forbid the cache, and clearCache empties it"() {
    const { url, set } = await mock({});
    await load(url, { cache: false });
    same(await isCached(url), false);
    await load(url);
    await clearCache();
    same(await isCached(url), false);
    await set({ headers: { etag: '"1"', "cache-control": "no-store" } });
    await load(url);
    same(await isCached(url), false);
  },

  async "a page may lack the Cache API, or be refused it"() {
    const real = Object.getOwnPropertyDescriptor(globalThis, "caches");
    const refuse = () => {
      throw new DOMException("sandboxed", "SecurityError");
    };
    try {
      for (const get of [() => undefined, refuse]) {
        Object.defineProperty(globalThis, "caches", { get, configurable: true });
        await classifies(await load(fileUrl("classifier")));
        await clearCache();
      }
    } finally {
      Object.defineProperty(globalThis, "caches", real);
    }
  },
};
