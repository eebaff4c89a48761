// Carries a model from its source to where it will run, with progress, cancellation and the cache.

import { checkOptions, DamagedError, InputError, IoError, messageOf, TextliteError } from "./errors.js";
import { checkText } from "./requests.js";
import { type ModelFile, openSource } from "./sources.js";
import type { LoadOptions, ModelSource } from "./types.js";

/** This thread's instance, or those of some workers. */
export interface Destination<Loaded> {
  write(chunk: Uint8Array): void | Promise<void>;
  open(): Loaded | Promise<Loaded>;
  /** What was written, if it can be read back. */
  contents?(): Iterator<Uint8Array>;
}

type Begin<Loaded> = (expectedLength: number | undefined) => Promise<Destination<Loaded>>;

const LOAD_OPTIONS = ["onProgress", "signal", "cache", "signature", "tokenizer", "relaxedSimd", "wasmFolder"];

export function checkLoadOptions(options: LoadOptions, ...more: string[]): void {
  checkOptions(options, [...LOAD_OPTIONS, ...more]);
  if (options.signature !== undefined) checkText(options.signature, "signature");
  if (![undefined, "exact", "mediapipe"].includes(options.tokenizer)) {
    throw new InputError(`tokenizer is "${String(options.tokenizer)}"; give "exact" or "mediapipe"`);
  }
  options.signal?.throwIfAborted();
}

/** Fails as soon as the signal does, even while `work` waits for something that cannot be stopped. */
export function abortable<Value>(work: Promise<Value>, signal: AbortSignal | undefined): Promise<Value> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = () => {
      reject(signal.reason as Error);
    };
    signal.addEventListener("abort", abort);
    if (signal.aborted) abort();
    void work.then(resolve, reject).finally(() => {
      signal.removeEventListener("abort", abort);
    });
  });
}

/** Many servers answer an unknown path with their front page, and status 200. */
function refuseHtml(start: Uint8Array): void {
  if (
    /^\s*<(!doctype|html|head|body|!--|meta|script)/i.test(new TextDecoder().decode(start.subarray(0, 256)))
  ) {
    throw new DamagedError("it is an HTML page, not a model; check that the URL leads to the file itself");
  }
}

async function transfer<Loaded>(
  file: ModelFile,
  options: LoadOptions,
  begin: Begin<Loaded>,
): Promise<Loaded> {
  const { signal, onProgress } = options;
  let loaded = 0;
  const read = () =>
    abortable(file.read(), signal).catch((cause: unknown) => {
      signal?.throwIfAborted();
      const whole = file.length === undefined ? "" : ` of ${file.length}`;
      throw new IoError(`it was cut off after ${loaded}${whole} bytes (${messageOf(cause)}); try again`, {
        cause,
      });
    });
  try {
    const destination = await abortable(begin(file.length), signal);
    const chunks: Uint8Array[] = [];
    for (let chunk; (chunk = await read());) {
      if (loaded === 0) refuseHtml(chunk);
      await destination.write(chunk);
      if (file.store && !destination.contents) chunks.push(chunk);
      loaded += chunk.length;
      onProgress?.({ loaded, total: loaded <= (file.length ?? -1) ? file.length : undefined });
    }
    if (loaded !== file.length) onProgress?.({ loaded, total: loaded });
    signal?.throwIfAborted();
    const opened = await abortable(Promise.resolve(destination.open()), signal);
    file.store?.(loaded, destination.contents?.() ?? chunks.values());
    return opened;
  } finally {
    await file.close();
  }
}

/** `begin` is called anew if a copy in the cache turns out to be spoilt. */
export async function loadInto<Loaded>(
  source: ModelSource,
  options: LoadOptions,
  module: Promise<WebAssembly.Module>,
  begin: (module: WebAssembly.Module, expectedLength: number | undefined) => Promise<Destination<Loaded>>,
): Promise<Loaded> {
  for (let isRetry = false; ; isRetry = true) {
    const file = await openSource(source, options);
    const compiled = await abortable(module, options.signal).catch(async (error: unknown) => {
      await file.close();
      throw error;
    });
    try {
      return await transfer(file, options, (length) => begin(compiled, length));
    } catch (error) {
      if (file.evict && !isRetry && (error instanceof DamagedError || error instanceof IoError)) {
        await file.evict();
        continue;
      }
      if (error instanceof TextliteError) error.message = `${file.name}: ${error.message}`;
      throw error;
    }
  }
}
