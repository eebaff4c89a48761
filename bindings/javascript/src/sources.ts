// Opens a URL, a path, a Response, a Blob or bytes, to be read in chunks.

import { CacheEntry } from "./cache.js";
import { InputError, IoError, messageOf, wrongType } from "./errors.js";
import { nodeModule } from "./host.js";
import type { LoadOptions, ModelSource } from "./types.js";

export interface ModelFile {
  /** For messages. */
  name: string;
  /** Only a hint: a response from another site hides that it is compressed. */
  length: number | undefined;
  /** Undefined at the end. */
  read(): Promise<Uint8Array | undefined>;
  close(): Promise<void>;
  /** For a download that belongs in the cache, once it has proved to be a model. */
  store?: (length: number, contents: Iterator<Uint8Array>) => void;
  /** For a file that comes from the cache. */
  evict?: () => Promise<void>;
}

const DISK_CHUNK_BYTES = 1 << 20;

function fromStream(
  name: string,
  length: number | undefined,
  stream: ReadableStream<Uint8Array> | null,
): ModelFile {
  const reader = stream?.getReader();
  return {
    name,
    length,
    read: async () => (await reader?.read())?.value,
    close: async () => reader?.cancel().catch(() => undefined),
  };
}

function fromBytes(bytes: Uint8Array): ModelFile {
  const chunks = [bytes];
  return {
    name: "the model",
    length: bytes.length,
    read: () => Promise.resolve(chunks.pop()),
    close: () => Promise.resolve(),
  };
}

function fromResponse(name: string, response: Response): ModelFile {
  if (response.bodyUsed) throw new InputError(`${name}: the response has already been read; fetch it again`);
  if (!response.ok) {
    const status = `${response.status} ${response.statusText}`.trim();
    throw new IoError(`${name}: the server answered ${status}; check the URL`);
  }
  const length = response.headers.has("content-encoding")
    ? 0
    : Number(response.headers.get("content-length"));
  return fromStream(name, length || undefined, response.body);
}

/** Without the query, which may hold a key, and without the whole of a data URL. */
function nameOf(url: string): string {
  return url.startsWith("data:") ? "the data URL" : url.replace(/[?#].*/, "");
}

async function fromServerOrCache(url: string, { signal, cache }: LoadOptions): Promise<ModelFile> {
  const name = nameOf(url);
  const entry = cache !== false && /^https?:/.test(url) ? await CacheEntry.find(url) : undefined;
  const stored = entry?.stored;
  const fromCache = stored && (() => ({ ...fromResponse(name, stored), evict: () => entry.delete() }));
  // HTTP's own cache stands in where there is no Cache API. Otherwise it would only hold a second copy.
  const request: RequestInit = { signal, cache: entry || cache === false ? "no-store" : "no-cache" };

  if (fromCache) {
    // A conditional GET would need the consent of another site's server. HEAD does not.
    const head = await fetch(url, { ...request, method: "HEAD" }).catch(() => undefined);
    if (head && entry.holds(head)) return fromCache();
  }
  let response: Response;
  try {
    response = await fetch(url, request);
  } catch (cause) {
    signal?.throwIfAborted();
    if (fromCache) return fromCache();
    const detail = messageOf((cause as Error).cause ?? cause);
    throw new IoError(`${name} cannot be fetched (${detail}); check the network, the URL and CORS`, {
      cause,
    });
  }
  // Some servers refuse HEAD, and one that is down says nothing of the file.
  if (fromCache && (entry.holds(response) || response.status >= 500)) return fromCache();
  if (fromCache && !response.ok) await entry.delete();
  return { ...fromResponse(name, response), store: entry?.store.bind(entry, response) };
}

/** Firefox goes on with a download whose stream is cancelled, so closing the file aborts its requests too. */
async function fromUrl(url: string, { signal, cache }: LoadOptions): Promise<ModelFile> {
  const requests = new AbortController();
  const abort = () => {
    requests.abort(signal?.reason);
  };
  signal?.throwIfAborted();
  signal?.addEventListener("abort", abort, { signal: requests.signal });
  try {
    const file = await fromServerOrCache(url, { signal: requests.signal, cache });
    return { ...file, close: () => file.close().finally(abort) };
  } catch (error) {
    abort();
    throw error;
  }
}

async function fromDisk(files: typeof import("node:fs/promises"), path: string | URL): Promise<ModelFile> {
  try {
    const status = await files.stat(path);
    if (status.isDirectory()) return await fromDisk(files, `${await files.realpath(path)}/model.tflite`);
    const handle = await files.open(path);
    const read = async () => {
      const { buffer, bytesRead } = await handle.read(new Uint8Array(DISK_CHUNK_BYTES), 0, DISK_CHUNK_BYTES);
      return bytesRead > 0 ? buffer.subarray(0, bytesRead) : undefined;
    };
    return { name: String(path), length: status.size || undefined, read, close: () => handle.close() };
  } catch (cause) {
    if (cause instanceof IoError) throw cause;
    throw new IoError(`cannot read ${String(path)}: ${messageOf(cause)}`, { cause });
  }
}

export async function openSource(source: ModelSource, options: LoadOptions): Promise<ModelFile> {
  if (typeof source === "string" || source instanceof URL) {
    const address = String(source);
    const files = nodeModule("node:fs/promises");
    if (files && !/^(https?|data|blob):/i.test(address)) {
      return fromDisk(files, /^file:/i.test(address) ? new URL(address) : address);
    }
    let url;
    try {
      url = new Request(address).url; // resolved against the page, as fetch would
    } catch (cause) {
      throw new InputError(`${nameOf(address)} is no URL that can be fetched`, { cause });
    }
    return fromUrl(url, options);
  }
  if (source instanceof Response) return fromResponse(nameOf(source.url) || "the response", source);
  if (source instanceof Blob) {
    return fromStream((source as Partial<File>).name ?? "the model", source.size, source.stream());
  }
  if (source instanceof ArrayBuffer) return fromBytes(new Uint8Array(source));
  if (ArrayBuffer.isView(source)) {
    return fromBytes(new Uint8Array(source.buffer, source.byteOffset, source.byteLength));
  }
  throw wrongType("the model", "a URL, a path, a Response, a Blob or bytes", source);
}
