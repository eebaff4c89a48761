// Keeps downloaded models in the Cache API. It may be absent, forbidden or full, and no load fails for that.

const CACHE_NAME = "textlite";
const VERSION_HEADER = "textlite-version";

/** By URL, the models that are still being stored. */
const writes = new Map<string, Promise<void>>();

/** Deletes every model that textlite has kept in this site's cache. */
export async function clearCache(): Promise<void> {
  await Promise.all(writes.values());
  try {
    await caches.delete(CACHE_NAME);
  } catch {
    // There is no cache here, so nothing was kept.
  }
}

/** What tells one file at a URL from the next. Empty where the server gives nothing. */
function versionOf({ headers }: Response): string {
  const modified = headers.get("last-modified");
  // A server that compresses on the fly marks the same tag as weak.
  const tag = headers.get("etag")?.replace(/^W\//, "");
  return tag ?? (modified ? `${modified}; ${headers.get("content-length") ?? ""}` : "");
}

/** @internal The place of one URL in the cache. */
export class CacheEntry {
  private constructor(
    private readonly cache: Cache,
    private readonly url: string,
    /** What it holds, if anything. */
    readonly stored: Response | undefined,
  ) {}

  static async find(url: string): Promise<CacheEntry | undefined> {
    await writes.get(url);
    try {
      const cache = await caches.open(CACHE_NAME);
      return new CacheEntry(cache, url, await cache.match(url));
    } catch {
      return undefined;
    }
  }

  /** Whether the server's answer is for the file that is stored. */
  holds(response: Response): boolean {
    const version = versionOf(response);
    return response.ok && version !== "" && version === this.stored?.headers.get(VERSION_HEADER);
  }

  async delete(): Promise<void> {
    await this.cache.delete(this.url).catch(() => false);
  }

  /** For a file that has loaded. It returns at once, so that the first answer does not wait for the disk. */
  store(response: Response, length: number, contents: Iterator<Uint8Array>): void {
    const write = async () => {
      await new Promise((resolve) => setTimeout(resolve));
      await this.delete(); // the old file must go even if the new one will not fit
      if (response.headers.get("cache-control")?.includes("no-store")) return;
      const body = new ReadableStream<Uint8Array>({
        pull(controller) {
          const next = contents.next();
          if (next.done) controller.close();
          else controller.enqueue(next.value);
        },
      });
      const headers = { "content-length": String(length), [VERSION_HEADER]: versionOf(response) };
      await this.cache.put(this.url, new Response(body, { headers }));
    };
    const written = (writes.get(this.url) ?? Promise.resolve())
      .then(write)
      .catch(() => undefined)
      .finally(() => writes.get(this.url) === written && writes.delete(this.url));
    writes.set(this.url, written);
  }
}
