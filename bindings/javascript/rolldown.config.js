// Few files, so that a page without a bundler waits for few round trips.
const output = { dir: "dist", chunkFileNames: "[name].js", comments: false };
const codeSplitting = { groups: [{ name: "core", test: "src/index.ts" }] };

export default [
  { input: ["src/index.ts", "src/langid.ts", "src/worker.ts"], output: { ...output, codeSplitting } },
  { input: "src/worker-main.ts", output },
];
