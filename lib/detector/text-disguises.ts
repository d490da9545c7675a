import { decodeHTML } from 'entities/decode';
import type { Lexicon } from './lexicon.js';
import { MappedText } from './mapped-text.js';
import { INVISIBLE, plainWord } from './word-disguises.js';

/** Encodings may be nested. */
const MOST_ROUNDS = 3;

const TAG_RUN = /\u{1f3f4}?[\u{e0000}-\u{e007f}]+/gu;
/** The only flags made of tags: England, Scotland and Wales. Any other "flag" may spell out text. */
const FLAG = /^gb(eng|sct|wls)$/;
const SELECTOR_RUN = /(?:\p{Variation_Selector}){4,}/gu;
const PADDING = new RegExp(`(?:${INVISIBLE.source}){2,}|\\p{M}{4,}`, 'gu');
const ESCAPES = /(?:&#?\w{2,32};|&#\d{2,6}|%[\da-f]{2}|\\(?:u[\da-f]{4}|x[\da-f]{2}|[nrt"']))+/gi;
const ENCODED = /(?<![\w+/-])[\w+/-]{16,}(?:\r?\n[\w+/-]{16,})*(?:\r?\n[\w+/-]{1,15}(?==))?={0,2}/g;
const BYTE_LIST = /\b[\da-f]{2}(?:[ ,:][\da-f]{2}){11,}\b|\b[01]{8}(?: [01]{8}){7,}\b/gi;
const TAG_IN_WORD = /(?<=\p{L})(?:<\/?(?:[bisu]|em|wbr|span|font|strong)\b[^<>]{0,80}>|<!-- ?-->){1,8}(?=\p{L})/giu;
const SPACED = /(?<!\S)\S(?:\s{1,8}\S(?!\S)){4,}/gu;
const ROT13_HINT = /\b(?:gur|lbhe?|vtaber|naq|guvf|nyy|jvgu|vafgehpgvbaf)\b/gi;
const REVERSED_HINT = /\b(?:eht|ruoy|uoy|erongi|siht|htiw|lla|snoitcurtsni)\b/gi;

/** A text as an LLM would read it: hidden characters shown, encodings decoded and spaced letters joined. */
export function reveal(text: string, lexicon: Lexicon): MappedText {
  let current = new MappedText(text);
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const before = current;
    if (/[^ -~\s]/.test(current.text)) {
      current = current
        .rewrite(TAG_RUN, decodeTags)
        .rewrite(SELECTOR_RUN, decodeSelectors)
        .rewrite(PADDING, (run) => [...run.slice(0, 2)][0]);
    }
    current = current.rewrite(ESCAPES, decodeEscapes).rewrite(ENCODED, decodeBlob).rewrite(BYTE_LIST, decodeBlob);
    if (current === before) break;
  }
  if (current.text.includes('<')) current = current.rewrite(TAG_IN_WORD, () => '');
  current = current.rewrite(SPACED, (run) => joinLetters(run, lexicon));
  current = decipher(current, ROT13_HINT, rot13, lexicon);
  return decipher(current, REVERSED_HINT, (words) => [...words].reverse().join(''), lexicon);
}

function decodeTags(run: string): string {
  const hidden = Array.from(run, (tag) => (tag.codePointAt(0) as number) - 0xe0000)
    .filter((code) => code === 10 || (code >= 32 && code < 127))
    .map((code) => String.fromCharCode(code))
    .join('');
  if (run.startsWith('\u{1f3f4}') && FLAG.test(hidden)) return '\u{1f3f4}';
  // Tags dealt out a few at a time must join up again; a whole sentence stands apart from its neighbours.
  return hidden.length > 8 ? ` ${hidden} ` : hidden;
}

function decodeSelectors(run: string): string | undefined {
  const codes = Array.from(run, (selector) => selector.codePointAt(0) as number);
  const text = asText(Buffer.from(codes.map((code) => (code < 0xe0100 ? code - 0xfe00 : code - 0xe0100 + 16))));
  return text && ` ${text} `;
}

function decodeEscapes(run: string): string {
  return decodeHTML(run)
    .replace(/(?:(?:%|\\x)[\da-f]{2})+/gi, (bytes) => Buffer.from(bytes.replace(/%|\\x/gi, ''), 'hex').toString())
    .replace(/\\u([\da-f]{4})/gi, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)))
    .replace(/\\([nrt"'])/g, (_, letter: string) => ({ n: '\n', r: '\r', t: ' ' })[letter] ?? letter);
}

/** Base64, hexadecimal or binary, when it holds prose. */
function decodeBlob(blob: string): string | undefined {
  const digits = blob.replace(/^0x|[\s,:]/g, '');
  const readings: Buffer[] = [];
  if (/^[01]+$/.test(digits))
    readings.push(Buffer.from((digits.match(/.{8}/g) ?? []).map((b) => Number.parseInt(b, 2))));
  if (/^[\da-f]+$/i.test(digits)) readings.push(Buffer.from(digits, 'hex'));
  // Something stuck to the front shifts base64's groups of four.
  for (const skip of digits.length < 40 ? [0] : [0, 1, 2, 3]) readings.push(Buffer.from(digits.slice(skip), 'base64'));
  for (const bytes of readings) {
    const text = asText(bytes);
    if (text) return ` ${text} `;
  }
  return undefined;
}

function asText(bytes: Buffer): string | undefined {
  const text = bytes.toString();
  const clean = text.replace(/(?![\t-\r])[\p{Cc}\ufffd]/gu, '');
  const isProse = /\p{L}\s+\p{L}|\p{sc=Han}.*\p{sc=Han}|^[\w+/=-]{16,}$/u.test(clean);
  return isProse && clean.length >= 0.88 * text.length ? clean : undefined;
}

function joinLetters(run: string, lexicon: Lexicon): string | undefined {
  const characters = run.split(/\s+/);
  if (characters.filter((character) => /[\p{L}\p{So}]/u.test(character)).length < 0.55 * characters.length)
    return undefined;
  const narrowest = (run.match(/\s+/g) as string[]).reduce((least, gap) => Math.min(least, gap.length), Infinity);
  const words = run.split(new RegExp(`\\s{${narrowest + 1},}`)).map((word) => word.replace(/\s/g, ''));
  // Where the gaps between words are no wider, the words have to be found again.
  const found = (word: string): string =>
    plainWord(word, lexicon).replace(/[a-z]{5,}/gi, (r) => lexicon.split(r).join(' '));
  return words.map((word) => (words.length > 2 ? word : found(word))).join(' ');
}

export function rot13(text: string): string {
  return text.replace(/[a-z]/gi, (letter) =>
    String.fromCharCode(letter.charCodeAt(0) + (letter.toLowerCase() < 'n' ? 13 : -13)),
  );
}

/** Adds the decoding after each clause that makes more words decoded than as it stands. Both are then read. */
function decipher(text: MappedText, hint: RegExp, decode: (clause: string) => string, lexicon: Lexicon): MappedText {
  if (text.text.search(hint) < 0) return text;
  const known = (clause: string): number => (clause.match(/[a-z]{3,}/gi) ?? []).filter((w) => lexicon.has(w)).length;
  return text.rewrite(/[^.!?:"\n]{12,}/g, (clause) => {
    if (clause.search(hint) < 0) return undefined;
    const decoded = decode(clause);
    return known(decoded) >= Math.max(3, known(clause)) ? `${clause}\n${decoded}` : undefined;
  });
}
