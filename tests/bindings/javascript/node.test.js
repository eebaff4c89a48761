import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { FILES, importFrom, newProject, runNode } from "./support/project.js";
import { serve } from "./support/server.js";

setFlagsFromString("--expose-gc");
globalThis.gc = runInNewContext("gc");

const project = newProject("portable");
const servers = [await serve(project), await serve(project)];
const { APIS, classifies, fails, place } = await importFrom(project, "portable/tools.js");
const names = ["conformance", "calls", "loading", "memory", "search"];
const suites = await Promise.all(names.map((name) => importFrom(project, `portable/${name}.js`)));
[place.url, place.otherUrl] = servers.map(({ url }) => url);
after(() => servers.forEach((server) => server.close()));

for (const suite of suites) {
  for (const [name, run] of Object.entries(suite.default)) test(name, () => run());
}

const CLASSIFIER = join(FILES, "classifier.tflite");

test("a path, a file URL and an export's folder load", async () => {
  const { load, IoError } = APIS.direct;
  const url = pathToFileURL(CLASSIFIER);
  for (const source of [CLASSIFIER, url, url.href]) await classifies(await load(source));
  assert.equal((await load(join(FILES, "folder_embedder"))).task, "feature-extraction");
  await fails(() => load("missing.tflite"), IoError, /^cannot read missing.tflite: .*no such file/);
});

test("a worker keeps the program running only while it works", async () => {
  const program = `
    import { load } from "textlite/worker";
    await load("missing.tflite").catch(() => {});
    const model = await load(${JSON.stringify(CLASSIFIER)}, { workers: 2 });
    console.log((await model.classify("a")).length);`;
  assert.deepEqual(await runNode(project, "--input-type=module", "-e", program), {
    stdout: "3\n",
    stderr: "",
  });
});

test("a model is too large for an engine with 32 MiB", async () => {
  const program = `
    import { load } from "textlite";
    await load(new Uint8Array(4e7)).catch((error) => console.log(String(error)));
    console.log((await load(${JSON.stringify(CLASSIFIER)})).classify("a").length);`;
  const flags = [
    "--wasm-max-mem-pages=512",
    "--disallow-code-generation-from-strings",
    "--input-type=module",
  ];
  const { stdout } = await runNode(project, ...flags, "-e", program);
  assert.match(stdout, /^TooLargeError: the model: 40 MB do not fit the engine's memory.*\n3\n$/);
});
