// Picks one of the two WebAssembly modules, and fetches and compiles it once for all models.

import { IoError, messageOf, UnsupportedError } from "./errors.js";
import { nodeModule } from "./host.js";
import type { LoadOptions } from "./types.js";

// A module with one function: i32x4.relaxed_dot_i8x16_i7x16_add_s of three splats of 0.
const RELAXED_PROBE = new Uint8Array([
  0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 0, 1, 123, 3, 2, 1, 0, 10, 19, 1, 17, 0, 65, 0, 253, 15, 65, 0,
  253, 15, 65, 0, 253, 15, 253, 147, 2, 11,
]);

const modules = new Map<string, Promise<WebAssembly.Module>>();

export function usesRelaxedSimd(options: LoadOptions): boolean {
  if (typeof WebAssembly === "undefined") {
    throw new UnsupportedError("textlite needs WebAssembly, which this browser lacks or has turned off");
  }
  return options.relaxedSimd !== false && WebAssembly.validate(RELAXED_PROBE);
}

function besideScripts(relaxed: boolean): string {
  // Bundlers find the files by this very spelling. Without each `.href`, the minifier would join the two.
  return relaxed
    ? new URL("./textlite-relaxed.wasm", import.meta.url).href
    : new URL("./textlite-simd.wasm", import.meta.url).href;
}

async function fetchAndCompile(address: string): Promise<WebAssembly.Module> {
  const files = nodeModule("node:fs/promises");
  if (files && !/^(https?|data):/i.test(address)) {
    return WebAssembly.compile(await files.readFile(/^file:/i.test(address) ? new URL(address) : address));
  }
  const response = await fetch(address);
  const type = response.headers.get("content-type");
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  if (type?.startsWith("text/html")) throw new Error("the server answered with an HTML page");
  // Engines stream only what is served under this type.
  return type === "application/wasm"
    ? WebAssembly.compileStreaming(response)
    : WebAssembly.compile(await response.arrayBuffer());
}

function explain(address: string, cause: unknown): Error {
  if (cause instanceof WebAssembly.CompileError) {
    return new UnsupportedError(
      "textlite needs WebAssembly with SIMD and exceptions, and 'wasm-unsafe-eval' under a Content Security " +
        `Policy; ${address} did not compile: ${cause.message}`,
      { cause },
    );
  }
  return new IoError(
    `cannot load ${address}: ${messageOf(cause)}; serve the package's .wasm files beside its scripts, or ` +
      "name their folder in the option wasmFolder",
    { cause },
  );
}

/** The files are NAME-simd.wasm and NAME-relaxed.wasm, in `wasmFolder` or else where `locate` says. */
export function compile(
  options: LoadOptions,
  name = "textlite",
  locate = besideScripts,
): Promise<WebAssembly.Module> {
  const relaxed = usesRelaxedSimd(options);
  const address =
    options.wasmFolder === undefined
      ? locate(relaxed)
      : `${String(options.wasmFolder).replace(/\/$/, "")}/${name}-${relaxed ? "relaxed" : "simd"}.wasm`;
  let module = modules.get(address);
  if (!module) {
    module = fetchAndCompile(address).catch((cause: unknown) => {
      modules.delete(address);
      throw explain(address, cause);
    });
    module.catch(() => undefined); // the model's download may fail first, and then nobody waits for this
    modules.set(address, module);
  }
  return module;
}
