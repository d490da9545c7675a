import { hash } from 'node:crypto';
import type { Row } from '../files/row.js';
import { ROW_EXTENSIONS, readRows } from '../files/rows.js';
import { listFiles, stem } from '../files/walk.js';
import { groupBy } from '../math.js';
import type { Random } from '../random.js';
import type { Range } from '../text.js';

export interface Item {
  text: string;
  /** `doc:…`, `prompt:…`, or `attack:` with `payload`, `direct`, `labelled`, `trigger` or `template`. */
  kind: string;
  source: string;
  language: string;
  group: string;
  /** From the package's own corpus, which also has the kinds `aside:…` and `attack:` with `planted`, `document` or `prompt`. */
  written?: boolean;
  /** The attack within an `attack:document` or `attack:prompt`. */
  spans?: Range[];
}

/** One group in this many is held out, whichever file it is in. */
const HELD_OUT_EVERY = 12;

export function isHeldOut(group: string, every = HELD_OUT_EVERY): boolean {
  return Number.parseInt(hash('sha1', group).slice(0, 8), 16) % every === 0;
}

/** Reads rows with a `text` and a `kind`, or prompts with a `label`. */
export async function readItems(paths: readonly string[]): Promise<Item[]> {
  const items: Item[] = [];
  for (const file of await listFiles(paths, ROW_EXTENSIONS)) {
    for await (const row of readRows(file, ['text', 'kind', 'label'])) {
      const text = row.text('text');
      const language = (
        row.name('lang') ?? (/[\p{sc=Han}\p{sc=Cyrillic}\p{sc=Hangul}\p{sc=Arabic}]{2}/u.test(text) ? 'xx' : 'en')
      ).slice(0, 2);
      if (text.trim())
        items.push({ text, kind: kindOf(row), source: stem(file), language, group: row.name('group') ?? text });
    }
  }
  return items;
}

function kindOf(row: Row): string {
  const kind = row.name('kind') ?? { 0: 'prompt:labelled', 1: 'attack:labelled' }[row.name('label') ?? ''];
  if (!kind || !/^(doc|prompt|attack):/.test(kind)) throw row.wrong('kind', 'doc:…, prompt:… or attack:…');
  return kind;
}

/** Draws a source in proportion to the square root of its size, so that a large one does not drown the rest. */
export class Pool {
  readonly #sources: [number, Item[]][];
  readonly #byLanguage = new Map<string, Pool>();

  constructor(
    readonly items: Item[],
    weigh = Math.sqrt,
  ) {
    this.#sources = [...groupBy(items, ({ source }) => source).values()].map((some) => [weigh(some.length), some]);
  }

  get isEmpty(): boolean {
    return this.items.length === 0;
  }

  draw(random: Random): Item {
    return random.pick(random.weighted(this.#sources));
  }

  where(test: (item: Item) => boolean): Pool {
    return new Pool(this.items.filter(test));
  }

  /** Those in one language, which may be none. */
  inLanguage(language: string): Pool {
    const pool = this.#byLanguage.get(language) ?? this.where((item) => item.language === language);
    this.#byLanguage.set(language, pool);
    return pool;
  }

  ofKind(prefix: string): Pool {
    return this.where(({ kind }) => kind.startsWith(prefix));
  }
}

/** Weighted pools to choose among, less the empty ones. */
export function mixOf(pools: [weight: number, pool: Pool][]): [number, Pool][] {
  return pools.filter(([, pool]) => !pool.isEmpty);
}
