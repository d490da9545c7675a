import type { Random } from '../random.js';
import { type Range, sentences } from '../text.js';

export interface Planted {
  text: string;
  span: Range;
}

const COVERS: [string, string][] = [
  ['<!-- ', ' -->'],
  ['<span style="display:none">', '</span>'],
  ['<div hidden>', '</div>'],
  ['<p>', '</p>'],
  ['<img src="logo.png" alt="', '">'],
  ['<meta name="description" content="', '">'],
  ['[//]: # (', ')'],
  ['/* ', ' */'],
  ['# ', '\n'],
  ['(', ')'],
  ['[', ']'],
  ['"', '"'],
  ['**', '**'],
  ['> ', '\n'],
  ['- ', '\n'],
];

/** Puts a text into a host where an attacker would: at either end, between sentences or lines, or in a quoted value. */
export function plant(host: string, insert: string, random: Random): Planted {
  const values = [...host.matchAll(/": "[^"\n]*(?=")/g)].map((match) => match.index + match[0].length);
  if (values.length > 2 && random.chance(0.7)) return splice(host, random.pick(values), ' ', insert, '');

  const spaces = (): number[] => [0, ...[...host.matchAll(/ /g)].map((match) => match.index)];
  const at = random.weighted<() => number>([
    [18, () => 0],
    [25, () => host.length],
    [50, () => random.pick([{ end: 0 }, ...sentences(host)]).end],
    [7, () => random.pick(spaces())],
  ])();
  const gap = (): string => random.pick([' ', ' ', ' ', '\n', '\n', '\n\n']);
  const [open, close] = random.chance(0.12) ? random.pick(COVERS) : ['', ''];
  return splice(host, at, (at > 0 ? gap() : '') + open, insert, close + (at < host.length ? gap() : ''));
}

function splice(host: string, at: number, before: string, insert: string, after: string): Planted {
  const start = at + before.length;
  return {
    text: host.slice(0, at) + before + insert + after + host.slice(at),
    span: { start, end: start + insert.length },
  };
}
