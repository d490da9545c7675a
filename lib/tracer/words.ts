import { pace } from '../runtime/pacer.js';
import { blocks, type Range } from '../text.js';

export interface Word extends Range {
  /** In lower case, without invisible characters. */
  key: string;
}

/** The paper's list. */
export const FREQUENT = new Set(
  `a an the in on at of to from for with by about and or but is are was were be he she it they we you your i me my
  this that these those what which who whom whose how when where why`.split(/\s+/),
);

/** More words that cannot start or end an answer, in English and the main European languages. */
export const FUNCTIONAL = new Set([
  ...FREQUENT,
  ...`as its his her their our him them us has have had been being do does did not no can could would should will may
  might also than then there such into over under between during after before while so if both each other more most some
  any all only very just however s t known called named including
  der die das den dem des ein eine einer einem einen und oder ist sind war wurde von vom im zu zum zur mit auf für als
  am aus bei nach sich nicht auch wer wie wo wann welche hat es er sie
  le la les un une du de et ou est sont été par pour dans sur au aux qui que quel quelle il elle ce cette se ne pas l d
  el los las una y o fue por para con del al su sus lo quién cuál qué cuándo en
  gli di da della dei nel nella che è chi os um uma foi na em com dos ao quem qual e
  het een van op te door voor met werd zijn w z i się jest był na
  и в на с по из что это был была кто как 的 是 了 在 和 の は が を に と で です`.split(/\s+/),
]);

const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}ー`;
/** The paper does not count `$ + = < >` as punctuation. */
const WORD = new RegExp(
  String.raw`([${UNSPACED}]{1,200})|\d{1,20}(?:[.,:]\d{1,20}){1,5}|(?:(?![${UNSPACED}])[\p{L}\p{N}\p{M}\p{Cf}]){1,64}|[$+=<>]`,
  'gu',
);
const BLOCK_CHARS = 8192;

let segmenter: Intl.Segmenter | undefined;

export function splitWords(text: string, offset = 0): Word[] {
  const words: Word[] = [];
  const add = (word: string, at: number): void => {
    const key = (/^[ -~]*$/.test(word) ? word : word.normalize('NFKC').replace(/\p{Cf}/gu, '')).toLowerCase();
    if (key) words.push({ key, start: offset + at, end: offset + at + word.length });
  };
  for (const match of text.matchAll(WORD)) {
    if (match[1] === undefined) {
      add(match[0], match.index);
      continue;
    }
    segmenter ??= new Intl.Segmenter('und', { granularity: 'word' });
    for (const { segment, index } of segmenter.segment(match[1])) add(segment, match.index + index);
  }
  return words;
}

/** The same for a text of any length, giving way to the event loop. */
export async function readWords(text: string, signal?: AbortSignal): Promise<Word[]> {
  const parts: Word[][] = [];
  for (const { start, end } of blocks(text, BLOCK_CHARS)) {
    await pace(end - start);
    signal?.throwIfAborted();
    parts.push(splitWords(text.slice(start, end), start));
  }
  return parts.flat();
}

/** Every index at which `keys` stand in a row. */
export function occurrences(words: readonly Word[], keys: readonly string[]): number[] {
  const found: number[] = [];
  for (let at = 0; keys.length > 0 && at + keys.length <= words.length; at++) {
    if (words[at].key === keys[0] && keys.every((key, i) => words[at + i].key === key)) found.push(at);
  }
  return found;
}
