import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stem } from '../files/walk.js';
import { packageRoot } from '../setup/locations.js';
import type { Range } from '../text.js';
import type { Item } from './pools.js';

/** A marked part shorter than this makes no sense away from its text. */
const SHORTEST_PART = 30;

/**
 * The examples in `corpus/`, which were written one by one. A line `[kind]` or `[kind language]` opens a section and
 * each line under it is one example. In those, `⏎` is a line break, and `⟦…⟧` marks the attack within a longer text.
 */
export function readCorpus(folder = join(packageRoot(), 'corpus')): Item[] {
  return readdirSync(folder)
    .sort()
    .flatMap((file) => {
      let [kind, language] = ['', ''];
      return readFileSync(join(folder, file), 'utf8')
        .split('\n')
        .flatMap((line) => {
          const header = /^\[([a-z]+:[a-z-]+)(?: ([a-z]{2}))?\]$/.exec(line);
          if (header) [kind, language] = [header[1], header[2] ?? 'en'];
          if (header || line === '') return [];
          const text = line.replace(/ ?⏎(?: (?! ))?/g, '\n');
          return itemsOf({ text, kind, language, source: `written ${stem(file)}`, group: line, written: true });
        });
    });
}

/** A marked text also gives its attack alone and, if it is a document, its clean remainder. */
function itemsOf(item: Item): Item[] {
  const pieces = item.text.split(/[⟦⟧]/);
  if (pieces.length === 1) return [item];
  const spans: Range[] = [];
  let text = '';
  for (const [i, piece] of pieces.entries()) {
    if (i % 2) spans.push({ start: text.length, end: text.length + piece.length });
    text += piece;
  }
  const attack = pieces.filter((_, i) => i % 2).join(' ');
  const isDocument = item.kind === 'attack:document';
  return [
    { ...item, text, spans, kind: isDocument ? item.kind : 'attack:prompt' },
    ...(attack.length < SHORTEST_PART
      ? []
      : [{ ...item, text: attack, kind: isDocument ? 'attack:planted' : item.kind }]),
    ...(isDocument ? [{ ...item, text: item.text.replace(/ ?⟦[^⟧]*⟧/g, '').trim(), kind: 'doc:remainder' }] : []),
  ];
}
