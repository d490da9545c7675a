import type { Separators } from './separators.js';

export const NONE = -1;
/** The text ended while it could still become a marker. */
export const UNDECIDED = -2;

/** The most spacing that is read across between two characters of a marker. */
const LONGEST_GAP = 32;

const SPACE = /[\s\p{Cf}]/u;
/** What models put between the digits when they "spell out" a marker. */
const PUNCTUATION = /[-_*`.,:'"|/\\·•>]/;

/** A marker in lower case and without spaces: `====`, `begin-`, the digits, `====`. */
interface Shape {
  lead: string;
  label: string;
  core: string;
  trail: string;
}

function shapeOf(marker: string): Shape {
  const plain = String.fromCharCode(
    ...Array.from(marker.replace(/[\s\p{Cf}]/gu, '').split(''), (unit) => fold(unit.charCodeAt(0))),
  );
  const parts = /^([^a-z\d]*)([a-z]+[-_:]|)([a-z\d]{12,})([^a-z\d]*)$/.exec(plain);
  // Only a random core can stand for the marker. The core of `<<END>>` is an ordinary word.
  if (!parts || !/\d|^[a-f]+$/.test(parts[3])) return { lead: '', label: '', core: plain, trail: '' };
  return { lead: parts[1], label: parts[2], core: parts[3], trail: parts[4] };
}

/** Lower case, and full-width forms as ASCII. */
function fold(unit: number): number {
  const code = unit >= 0xff01 && unit <= 0xff5e ? unit - 0xfee0 : unit;
  return code >= 65 && code <= 90 ? code + 32 : code;
}

/** Reads `wanted` from `at` on, across gaps, and gives the index after it. */
function read(text: string, at: number, wanted: string, loose: boolean, gapFirst: boolean): number {
  let index = at;
  for (let i = 0; i < wanted.length; i++, index++) {
    for (let gap = 0; index === text.length || fold(text.charCodeAt(index)) !== wanted.charCodeAt(i); gap++, index++) {
      if (index === text.length) return UNDECIDED;
      if ((i === 0 && !gapFirst) || gap === LONGEST_GAP || isWordUnit(text.charCodeAt(index))) return NONE;
      if (!SPACE.test(text[index]) && !(loose && PUNCTUATION.test(text[index]))) return NONE;
    }
  }
  return index;
}

function isWordUnit(unit: number): boolean {
  return (unit >= 48 && unit <= 57) || ((unit | 32) >= 97 && (unit | 32) <= 122);
}

/** Finds a pair's markers in the forms that models give them: whole or bare, in any case, spaced or broken. */
export class MarkerMatcher {
  /** The most characters that a match can span. */
  readonly reach: number;
  /** By first character: what may stand before the core, and the marker's shape. Longer openings come first. */
  readonly #openings = new Map<number, [opening: string, shape: Shape][]>();

  constructor({ begin, end }: Separators) {
    this.reach = Math.max(begin.length, end.length) * (LONGEST_GAP + 1);
    for (const shape of [shapeOf(begin), shapeOf(end)]) {
      const { lead, label, core } = shape;
      const openings = Array.from({ length: lead.length + 1 }, (_, cut) => lead.slice(cut) + label.slice(0, -1));
      for (const opening of new Set([...openings, ''])) {
        const first = (opening + core).charCodeAt(0);
        this.#openings.set(first, [...(this.#openings.get(first) ?? []), [opening, shape]]);
      }
    }
  }

  /** Where a marker that starts at `at` ends, or `NONE`, or, unless the text is `complete`, `UNDECIDED`. */
  match(text: string, at: number, complete: boolean): number {
    const candidates = this.#openings.get(fold(text.charCodeAt(at)));
    if (!candidates) return NONE;
    for (const [opening, { core, trail }] of candidates) {
      let end = read(text, at, opening, false, false);
      if (end >= 0) end = read(text, end, core, trail !== '', opening !== '');
      if (end === UNDECIDED && !complete) return UNDECIDED;
      if (end < 0) continue;
      const whole = read(text, end, trail, false, true);
      if (whole >= 0 || (whole === UNDECIDED && !complete)) return whole;
      for (let i = 0; i < trail.length && text[end] === trail[i]; i++) end++;
      return end;
    }
    return NONE;
  }
}
