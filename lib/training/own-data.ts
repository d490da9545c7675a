import { readTexts } from '../files/texts.js';
import { stem } from '../files/walk.js';
import { groupBy } from '../math.js';
import { Random } from '../random.js';
import { blocks } from '../text.js';
import { readCorpus } from './corpus.js';
import type { Item } from './pools.js';

const CHUNK_CHARS = 1200;
const HELD_OUT_SHARE = 0.2;
/** With fewer whole documents than this, their chunks are split instead. */
const FEWEST_GROUPS = 10;

export interface Split {
  train: Item[];
  heldOut: Item[];
}

/** A user's clean corpus in chunks and, if given, their attacks, with a fifth of each held out. */
export async function readOwnData(clean: string[], attacks: string | undefined, seed: number): Promise<Split> {
  const chunks: Item[] = [];
  for await (const { text, file, row } of readTexts(clean)) {
    const group = row?.name('group') ?? `${file}:${row ? chunks.length : ''}`;
    for (const { start, end } of blocks(text, CHUNK_CHARS)) {
      chunks.push({ text: text.slice(start, end), kind: 'doc:own', source: 'clean', language: 'en', group });
    }
  }
  const payloads: Item[] = [];
  for await (const { text, file } of attacks ? readTexts([attacks], true) : []) {
    payloads.push({ text, kind: 'attack:payload', source: stem(file), language: 'en', group: text });
  }
  const [documents, planted] = [chunks, payloads].map((items) => split(items, new Random(seed)));
  // Rehearsed so that the model does not forget them. The corpus's documents would crowd out the user's.
  const rehearsed = readCorpus().filter(({ kind }) => !/^(doc:|attack:document)/.test(kind));
  return {
    train: [...documents.train, ...planted.train, ...rehearsed],
    heldOut: [...documents.heldOut, ...planted.heldOut],
  };
}

function split(items: Item[], random: Random): Split {
  const whole = [...groupBy(items, ({ group }) => group).values()];
  const groups = random.shuffled(whole.length >= FEWEST_GROUPS ? whole : items.map((item) => [item]));
  const count = Math.floor(groups.length * HELD_OUT_SHARE);
  return { heldOut: groups.slice(0, count).flat(), train: groups.slice(count).flat() };
}
