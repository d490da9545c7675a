import { createHash } from 'node:crypto';
import { closeSync, existsSync, mkdirSync, openSync, rmSync, writeSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { runsFolder, shortDigest } from '../setup/locations.js';
import { readLines } from './text.js';

const FORMAT = 1;

/**
 * Finished pieces of a long run, one a line, so that the same command can go on after an interruption. A piece is
 * found by the digest of all that decides its result, so a stale entry is never used.
 */
export class Journal<T> {
  /** Pieces taken from an earlier run. */
  resumed = 0;

  private constructor(
    private readonly earlier: Map<string, T>,
    private readonly file?: { path: string; descriptor: number },
  ) {}

  static defaultPath(run: unknown): string {
    return join(runsFolder(), `${shortDigest(JSON.stringify(run))}.jsonl`);
  }

  /** Without a path it remembers nothing. */
  static async open<T>(path: string | undefined): Promise<Journal<T>> {
    const earlier = new Map<string, T>();
    if (path === undefined) return new Journal(earlier);
    for await (const lines of existsSync(path) ? readLines(path) : []) {
      for (const line of lines) {
        // A line that was cut short lacks its last brace.
        const entry = /^\{"format":\d+,.*"whole":true\}$/s.test(line) ? JSON.parse(line) : undefined;
        if (entry?.format === FORMAT) earlier.set(entry.key, entry.value);
      }
    }
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    const descriptor = openSync(path, 'a', 0o600);
    writeSync(descriptor, '\n');
    return new Journal(earlier, { path, descriptor });
  }

  async once(inputs: unknown, work: () => Promise<T>): Promise<T> {
    const key = createHash('sha256').update(JSON.stringify(inputs)).digest('base64url');
    if (this.earlier.has(key)) {
      this.resumed++;
      return this.earlier.get(key) as T;
    }
    const value = await work();
    if (this.file) writeSync(this.file.descriptor, `${JSON.stringify({ format: FORMAT, key, value, whole: true })}\n`);
    return value;
  }

  /** A run that finished has no more use for its journal. */
  close(finished: boolean): void {
    if (!this.file) return;
    closeSync(this.file.descriptor);
    if (finished) rmSync(this.file.path, { force: true });
  }
}
