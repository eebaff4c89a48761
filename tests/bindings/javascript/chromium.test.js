import assert from "node:assert/strict";
import { after, test } from "node:test";
import { openSuitePage, runInPage, startChromium } from "./support/browsers.js";
import { importFrom, newProject } from "./support/project.js";
import { serve } from "./support/server.js";

const project = newProject("portable");
const servers = [await serve(project), await serve(project)];
const [url, otherUrl] = servers.map((server) => server.url);
const names = ["conformance", "calls", "loading", "cache", "memory", "search"];
const suites = await Promise.all(names.map((name) => importFrom(project, `portable/${name}.js`)));

const chromium = await startChromium("--expose-gc");
const page = await openSuitePage(chromium, url, otherUrl);
const uncaught = [];
page.on("pageerror", (error) => uncaught.push(error.message));
let workersStarted = 0;
page.on("workercreated", () => workersStarted++);
after(async () => {
  await chromium.close();
  servers.forEach((server) => server.close());
});

suites.forEach((suite, index) => {
  for (const name of Object.keys(suite.default)) {
    test(name, async () => {
      await runInPage(page, names[index], name);
      assert.deepEqual(uncaught.splice(0), []);
    });
  }
});

test("no worker outlives its model, or a load that failed", { timeout: 60_000 }, async () => {
  assert.ok(workersStarted > 0);
  while (page.workers().length > 0) await new Promise((resolve) => page.once("workerdestroyed", resolve));
});

test("a full cache fails no load, and keeps no older file", async () => {
  const session = await page.createCDPSession();
  await page.exposeFunction("setQuota", (quotaSize) =>
    session.send("Storage.overrideQuotaForOrigin", { origin: url, quotaSize }),
  );
  const methods = await page.evaluate(async () => {
    const { APIS, classifies, mock } = await import("./tools.js");
    const { url, set, methods } = await mock({ file: "embedder.tflite" });
    await APIS.direct.load(url);
    await APIS.direct.load(url);
    await globalThis.setQuota(1);
    await set({ file: "classifier.tflite" });
    await classifies(await APIS.direct.load(url));
    await classifies(await APIS.direct.load(url));
    return methods();
  });
  assert.equal(methods, "HEAD GET GET");
  assert.deepEqual(uncaught, []);
});

test("a model is too large for an engine with 32 MiB", async (context) => {
  const small = await startChromium("--wasm-max-mem-pages=512");
  context.after(() => small.close());
  await (
    await openSuitePage(small, url, otherUrl)
  ).evaluate(async () => {
    const { APIS, classifies, fails, fileUrl } = await import("./tools.js");
    for (const { load, TooLargeError } of Object.values(APIS)) {
      await fails(() => load(new Uint8Array(4e7)), TooLargeError, /40 MB do not fit the engine's memory/);
      await classifies(await load(fileUrl("classifier")));
    }
  });
});
