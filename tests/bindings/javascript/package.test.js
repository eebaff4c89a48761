// The tarball as users meet it. TEXTLITE_SST2 names the README's DistilBERT, to use in place of a tiny model.

import assert from "node:assert/strict";
import { copyFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { gzipSync } from "node:zlib";
import { openSuitePage, outputOf, runInPage, startChromium, startFirefox } from "./support/browsers.js";
import {
  FILES,
  importFrom,
  importTool,
  newProject,
  ROOT,
  runNode,
  TOOLS,
  VERSION,
} from "./support/project.js";
import { serve } from "./support/server.js";

const [tiny] = JSON.parse(readFileSync(join(FILES, "classifier.json"))).examples;
const [MODEL, TEXT, LABEL] = process.env.TEXTLITE_SST2
  ? [process.env.TEXTLITE_SST2, "A charming and often affecting journey", "POSITIVE"]
  : [join(FILES, "classifier.tflite"), tiny.text, tiny.answer.labels[0].label];
const DIST = "/node_modules/textlite/dist";
const STRICT_POLICY = {
  "content-security-policy": "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'",
};

const project = newProject("app", "portable");
const write = (name, text) => writeFileSync(join(project, name), text);
copyFileSync(MODEL, join(project, "sst2.tflite"));
mkdirSync(join(project, "app/public"));
copyFileSync(MODEL, join(project, "app/public/sst2.tflite"));
for (const [name, standIn] of Object.entries({ minilm: "embedder", ner: "tagger", squad: "answerer" })) {
  copyFileSync(join(FILES, `${standIn}.tflite`), join(project, `${name}.tflite`));
}

const [chromium, firefox, vite] = await Promise.all([startChromium(), startFirefox(), importTool("vite")]);
after(() => Promise.all([chromium.close(), firefox.close()]));

/** The blocks of a page of the manual, with our text in place of theirs. */
function examples(page, language) {
  const blocks = readFileSync(join(ROOT, page), "utf8").matchAll(/^```(\w+)\n(.*?)^```$/gms);
  const chosen = [...blocks].filter((block) => block[1] === language);
  return chosen.map((block) => block[2].replaceAll("A lovely film.", TEXT)).join("\n");
}

async function served(context, folder, headers) {
  const server = await serve(folder, headers);
  context.after(server.close);
  return server;
}

/** A page whose script imports `load` from `module`, and classifies. */
function writePage(name, module) {
  write(`${name}.html`, `<!doctype html><output></output><script type="module" src="${name}.js"></script>`);
  write(
    `${name}.js`,
    `import { load } from "${module}";
    const model = await load("sst2.tflite");
    document.querySelector("output").textContent = (await model.classify("${TEXT}"))[0].label;`,
  );
  return `/${name}.html`;
}

test("it has its version and licences, and no dependency or script", () => {
  const folder = join(project, "node_modules/textlite");
  const manifest = JSON.parse(readFileSync(join(folder, "package.json")));
  assert.equal(manifest.version, VERSION);
  assert.deepEqual(
    Object.keys(manifest).filter((key) => /dependencies|scripts|private/i.test(key)),
    [],
  );
  for (const name of ["LICENSE", "NOTICE", "licenses/re2", "licenses/snowball", "licenses/musl"]) {
    assert.match(readFileSync(join(folder, name), "utf8"), /copyright/i);
  }
});

for (const page of ["docs/javascript.md", "bindings/javascript/README.md"]) {
  test(`the examples of ${page} run in Node`, async () => {
    write("example.js", examples(page, "js"));
    const { stdout, stderr } = await runNode(project, "example.js");
    assert.deepEqual([stdout.split("\n")[0], stderr], [LABEL, ""]);
  });
}

test("the example of docs/search.md runs in Node", async () => {
  write("example.js", examples("docs/search.md", "js"));
  assert.deepEqual(await runNode(project, "example.js"), { stdout: "parcels\n", stderr: "" });
});

test("the manual's plain page classifies in Chromium and in Firefox", async (context) => {
  write("manual.html", examples("docs/javascript.md", "html"));
  const { url } = await served(context, project);
  assert.equal(await outputOf(chromium, `${url}/manual.html`), LABEL);
  assert.equal(await outputOf(firefox, `${url}/manual.html`), LABEL);
});

test("Firefox gives the conformance set's answers, and loads and caches as Chromium does", async (context) => {
  const [site, other] = [await served(context, project), await served(context, project)];
  const page = await openSuitePage(firefox, site.url, other.url);
  for (const suite of ["conformance", "loading", "cache", "search"]) {
    const tests = (await importFrom(project, `portable/${suite}.js`)).default;
    for (const name of Object.keys(tests)) await runInPage(page, suite, name);
  }
  await page.close();
});

test("a page and a worker run without eval, and fetch one .wasm and no language model", async (context) => {
  for (const name of ["index", "worker"]) {
    const { url, log } = await served(context, project, STRICT_POLICY);
    assert.equal(await outputOf(chromium, url + writePage(name, `${DIST}/${name}.js`)), LABEL);
    const binaries = log.filter((path) => /\.(wasm|tflite)$/.test(path));
    assert.deepEqual(binaries.sort(), [`${DIST}/textlite-relaxed.wasm`, "/sst2.tflite"]);
  }
});

test("a worker starts from a CDN", async (context) => {
  const [site, cdn] = [await served(context, project), await served(context, project)];
  assert.equal(await outputOf(chromium, site.url + writePage("cdn", `${cdn.url}${DIST}/worker.js`)), LABEL);
});

const APP = `/index.html?${new URLSearchParams({ text: TEXT })}`;
const APP_OUTPUT = `${LABEL} ${LABEL} ${LABEL} fr`;

test("Vite builds it with no setting and no warning", async (context) => {
  const { stdout, stderr } = await runNode(join(project, "app"), join(TOOLS, "vite/bin/vite.js"), "build");
  assert.deepEqual([stderr, /warn|externalized/i.test(stdout)], ["", false]);
  const { url } = await served(context, join(project, "app/dist"), STRICT_POLICY);
  assert.equal(await outputOf(chromium, url + APP), APP_OUTPUT);
});

test("Vite's development server runs it", async (context) => {
  const settings = { root: project, publicDir: "app/public", logLevel: "error" };
  const server = await vite.createServer({
    ...settings,
    optimizeDeps: { entries: "app/index.html" }, // the other pages here are not for Vite
    server: { host: "127.0.0.1", port: 0, watch: null },
  });
  context.after(() => server.close());
  await server.listen();
  assert.equal(await outputOf(chromium, `${server.resolvedUrls.local[0]}app${APP}`), APP_OUTPUT);
});

test("search names its WebAssembly as bundlers look for it", () => {
  const script = readFileSync(join(project, DIST, "search.js"), "utf8");
  const names = [...script.matchAll(/new URL\([`"]\.\/([\w.-]+)[`"],import\.meta\.url\)/g)];
  assert.deepEqual(
    names.map((found) => found[1]),
    ["textlite-search-relaxed.wasm", "textlite-search-simd.wasm"],
  );
});

test("its types serve a strict project that has none of Node's", async () => {
  const flags = [
    "--noEmit",
    "--strict",
    "--skipDefaultLibCheck",
    "--target",
    "es2022",
    "--module",
    "nodenext",
  ];
  await runNode(project, join(TOOLS, "typescript/bin/tsc"), ...flags, "app/main.ts");
});

for (const [visitor, name, mostBytes, mostGzipped] of [
  ["a visitor", "textlite", 1_500_000, 500_000],
  ["a visitor who searches", "textlite-search", 1_900_000, 650_000],
]) {
  test(`${visitor} downloads at most ${mostBytes / 1e6} MB, and ${mostGzipped / 1e3} kB gzipped`, (context) => {
    const isFetched = (file) => file.endsWith(".js") && (file !== "search.js" || name.endsWith("search"));
    const scripts = readdirSync(join(project, DIST)).filter(isFetched);
    for (const wasm of [`${name}-simd.wasm`, `${name}-relaxed.wasm`]) {
      const files = [wasm, ...scripts].map((file) => readFileSync(join(project, DIST, file)));
      const [plain, gzipped] = [files, files.map((file) => gzipSync(file))].map(
        (all) => Buffer.concat(all).length,
      );
      const sizes = `${wasm} and every script: ${plain} bytes, ${gzipped} gzipped`;
      context.diagnostic(sizes);
      assert.ok(plain <= mostBytes && gzipped <= mostGzipped, sizes);
    }
  });
}
