// Node's own modules are asked for at run time. A bundler would warn about an import of them, or stub it.

interface Builtins {
  "node:fs/promises": typeof import("node:fs/promises");
  "node:worker_threads": typeof import("node:worker_threads");
}

/** Undefined in a browser. */
export function nodeModule<Name extends keyof Builtins>(name: Name): Builtins[Name] | undefined {
  const host = globalThis as { process?: { getBuiltinModule?: (name: Name) => Builtins[Name] } };
  return host.process?.getBuiltinModule?.(name);
}
