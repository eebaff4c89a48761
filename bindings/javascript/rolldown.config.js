// Few and small files, for a page without a bundler. Classes keep their names for the console.
const minify = { compress: true, mangle: { keepNames: { class: true, function: false } } };
const output = { dir: "dist", chunkFileNames: "[name].js", comments: false, minify, sourcemap: true };
const codeSplitting = { groups: [{ name: "core", test: "src/index.ts" }] };

export default [
  {
    input: ["src/index.ts", "src/langid.ts", "src/langid-small.ts", "src/search.ts", "src/worker.ts"],
    output: { ...output, codeSplitting },
  },
  { input: "src/worker-main.ts", output },
];
