import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { Role, Scan } from './types.js';

/** Verdicts by the SHA-256 of their text, so that it holds no text and no attacker can forge a hit. */
export class ScanCache {
  hits = 0;
  misses = 0;
  readonly #scans: LRUCache<string, Scan>;

  constructor(maxEntries: number) {
    this.#scans = new LRUCache({ maxSize: maxEntries, sizeCalculation: ({ spans }) => 1 + (spans.length >> 3) });
  }

  get size(): number {
    return this.#scans.size;
  }

  /** Gives each text its cached scan, and calls `scan` once for the distinct texts that have none. */
  async through(texts: readonly string[], role: Role, scan: (texts: string[]) => Promise<Scan[]>): Promise<Scan[]> {
    // As UTF-16, because UTF-8 would give every lone surrogate the same bytes.
    const keys = texts.map((text) => role + createHash('sha256').update(text, 'utf16le').digest('base64'));
    const found = new Map<string, Scan>();
    const missing = new Map<string, string>();
    keys.forEach((key, i) => {
      const cached = this.#scans.get(key);
      if (cached) found.set(key, cached);
      else missing.set(key, texts[i]);
    });
    this.misses += missing.size;
    this.hits += texts.length - missing.size;
    const fresh = missing.size > 0 ? await scan([...missing.values()]) : [];
    for (const [i, key] of [...missing.keys()].entries()) {
      found.set(key, fresh[i]);
      this.#scans.set(key, fresh[i]);
    }
    return keys.map((key) => copy(found.get(key) as Scan));
  }
}

function copy({ score, flagged, spans }: Scan): Scan {
  return { score, flagged, spans: spans.map((span) => ({ ...span })) };
}
