// Does the job that bench/browser.py put in the address, and posts back what it measured.

/** Each loads a file, and returns a function that gives the answer as numbers. */
const RUNTIMES = {
  async textlite(file, { text, task }) {
    const model = await (await import("textlite")).load(file);
    if (task === "feature-extraction") return () => model.embed(text);
    return () =>
      Array.from(model.classify(text), (label) => label)
        .sort((a, b) => a.index - b.index)
        .map((label) => label.score);
  },

  async onnx(file, { ids }) {
    const ort = await import("onnxruntime-web");
    ort.env.wasm.numThreads = 1;
    const session = await ort.InferenceSession.create(file);
    const row = (values) => new ort.Tensor("int64", BigInt64Array.from(values, BigInt), [1, ids.length]);
    const feeds = { inputs: row(ids), mask: row(ids.map(() => 1)) };
    return async () => Object.values(await session.run(feeds))[0].data;
  },

  async litert(file, { ids }) {
    const litert = await import("@litertjs/core");
    await (litert.getGlobalLiteRtPromise() ?? litert.loadLiteRt("/node_modules/@litertjs/core/wasm/"));
    const model = await litert.loadAndCompile(file, { accelerator: "wasm", cpuOptions: { numThreads: 1 } });
    const feeds = model.getInputDetails().map(({ name }) => {
      const fill = /mask|args_1/.test(name) ? 1 : /type/.test(name) ? 0 : undefined;
      return new litert.Tensor(
        Int32Array.from(ids, (id) => fill ?? id),
        [1, ids.length],
      );
    });
    return async () => {
      const outputs = await model.run(feeds);
      const values = outputs[0].toTypedArray().slice();
      for (const output of outputs) output.delete();
      return values;
    };
  },

  async transformers(name, { text }) {
    const { env, pipeline } = await import("@huggingface/transformers");
    Object.assign(env, { allowLocalModels: true, allowRemoteModels: false, localModelPath: "/hub/" });
    // The files that it would take from a CDN.
    const { wasmPaths } = env.backends.onnx.wasm;
    for (const kind of ["mjs", "wasm"]) {
      const file = wasmPaths[kind].split("/").at(-1);
      wasmPaths[kind] = `/node_modules/@huggingface/transformers/node_modules/onnxruntime-web/dist/${file}`;
    }
    const embed = await pipeline("feature-extraction", name, { dtype: "q8" });
    return async () => (await embed(text, { pooling: "mean", normalize: true })).data;
  },
};

/** The mean over a turn, since a page's clock is too coarse for one run. */
async function turn(run, seconds) {
  await run();
  const start = performance.now();
  let runs = 0;
  for (; runs < 3 || performance.now() - start < 1000 * seconds; ++runs) await run();
  return (performance.now() - start) / runs;
}

async function measure(job) {
  const entries = {};
  for (const [name, [runtime, file]] of Object.entries(job.contenders)) {
    const run = await RUNTIMES[runtime](file, job);
    entries[name] = { run, answer: Array.from(await run()), firstAnswer: performance.now(), times: [] };
  }
  // The first two rounds let the engine's optimizing compiler finish.
  for (let round = job.rounds && -2; round < job.rounds; ++round) {
    for (const { run, times } of Object.values(entries)) {
      const time = await turn(run, job.turnSeconds);
      if (round >= 0) times.push(time);
    }
  }
  return entries;
}

const job = JSON.parse(decodeURIComponent(location.hash.slice(1)));
const result = await measure(job).catch((error) => String(error.stack ?? error));
await fetch("/result", { method: "POST", body: JSON.stringify(result) });
