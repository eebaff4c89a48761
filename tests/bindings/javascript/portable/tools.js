// The suites of this folder run alike in Node and in a page. Each maps a test's name to its function.

import * as direct from "textlite";
import * as inWorker from "textlite/worker";

export const APIS = { direct, worker: inWorker };

/** `place.url` and `place.otherUrl` are two servers of support/server.js, and so two origins. */
export const place = {};
export const fileUrl = (name) => `${place.url}/files/${name.includes(".") ? name : `${name}.tflite`}`;
export const bytesAt = async (url) => new Uint8Array(await (await fetch(url)).arrayBuffer());

let known;
export const records = () =>
  (known ??= fetch(`${place.url}/records.json`).then((response) => response.json()));
export const picture = async () => ({
  data: await bytesAt(`${place.url}/picture.rgb`),
  width: 50,
  height: 40,
});

export function check(condition, message) {
  if (!condition) throw new Error(message);
}

/** Of an object, only the fields that `expected` has are compared. */
export function same(found, expected, tolerance = 0, path = "the value") {
  const differs = `${path} is ${String(found)}, not ${String(expected)}`;
  if (typeof expected === "number") return check(Math.abs(found - expected) <= tolerance, differs);
  if (typeof expected !== "object") return check(found === expected, differs);
  check(typeof found === "object" && found.length === expected.length, differs);
  for (const [key, value] of Object.entries(expected)) same(found[key], value, tolerance, `${path}.${key}`);
}

export async function fails(action, Class, pattern) {
  try {
    await action();
  } catch (error) {
    return check(error instanceof Class && pattern.test(error.message), `the wrong error: ${error.stack}`);
  }
  throw new Error(`no error, where ${pattern} was expected`);
}

/** That the model is classifier.tflite, and answers as the oracle did. */
export async function classifies(model) {
  const { examples, tolerance } = (await records()).classifier;
  same(await model.classify(examples[0].text), examples[0].answer.labels, tolerance);
}

let mocks = 0;

/** A new URL, whose server behaves as `set` last said. `methods` are the requests since it was last called. */
export async function mock(behaviour, server = place.url) {
  const url = `${server}/mock/${mocks++}.tflite`;
  const set = (next) => fetch(url, { method: "POST", body: JSON.stringify(next) });
  await set(behaviour);
  return { url, set, methods: async () => (await fetch(`${url}?methods`)).text() };
}

/** The tests that `make` gives for each of the package's two `load`s. Their models are released afterwards. */
export function forBothApis(make) {
  const tests = {};
  for (const [kind, api] of Object.entries(APIS)) {
    const models = [];
    const load = async (...words) => {
      models.push(await api.load(...words));
      return models.at(-1);
    };
    for (const [name, test] of Object.entries(make(load))) {
      tests[`${name} (${kind})`] = () =>
        test().finally(() => models.splice(0).forEach((each) => each.release()));
    }
  }
  return tests;
}

/** Loads a model on this thread, and also gives its instance's exports. `prepare` sees them first. */
export async function loadWithExports(source, prepare) {
  const { instantiate } = WebAssembly;
  let exports;
  WebAssembly.instantiate = async (...words) => {
    const instance = await instantiate(...words);
    exports = instance.exports;
    const _initialize = () => {
      exports._initialize();
      prepare?.(exports);
    };
    return { exports: { ...exports, _initialize } };
  };
  try {
    return { model: await direct.load(source, { cache: false }), exports };
  } finally {
    WebAssembly.instantiate = instantiate;
  }
}
