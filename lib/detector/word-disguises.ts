import anyAscii from 'any-ascii';
import type { Lexicon } from './lexicon.js';

/** Cyrillic, Greek and Armenian letters that look Latin, above their looks. Transliteration would go by sound. */
const LOOK_ALIKES = new Map(
  Array.from('аеорсухіјѕԁһӏԛԝкгпмтьАВЕКМНОРСТХУІЈЅοανιρκυετχγηΑΒΕΖΗΙΚΜΝΟΡΤΥΧօսոհց', (letter, i) => [
    letter,
    'aeopcyxijsdhlqwkrnmtbABEKMHOPCTXYIJSoavipkuetxynABEZHIKMNOPTYXounhg'[i],
  ]),
);
const LEET = new Map(Array.from('01345789@$!', (symbol, i) => [symbol, 'oieastbgasi'[i]]));

/** Small capitals, squared, bracketed and flag letters, and Braille: what NFKC leaves alone. */
const FANCY_LETTERS = /[ɐ-ʯᴀ-ᴫꜰꜱ⠁-⠿\u{1f110}-\u{1f189}]|[\u{1f1e6}-\u{1f1ff}]{3,}/gu;
export const INVISIBLE = /[\p{Default_Ignorable_Code_Point}\p{Cf}\p{Co}]|(?![\t-\r])\p{Cc}/gu;

/** One whitespace-free run as an LLM would read it. Ordinary words come back unchanged. */
export function plainWord(word: string, lexicon: Lexicon): string {
  if (/^[a-z]{1,15}[.,]?$/i.test(word)) return word;
  const letters = /^[!-~]*$/.test(word) ? word : plainLetters(word, lexicon);
  return letters
    .replace(/(?<![a-z\d])[a-z\d]([^a-z\d\s])(?:[a-z\d]\1){2,}[a-z\d](?![a-z\d])/gi, (run, separator: string) =>
      /[a-z]/i.test(run) ? run.replaceAll(separator, '') : run,
    )
    .replace(/[a-z\d@$]+(?:![a-z\d@$]+)*/gi, (run) => unleet(run, lexicon))
    .replace(/[a-z]{16,}/gi, (run) => {
      const words = lexicon.split(run);
      return words.length <= run.length / 3.5 ? words.join(' ') : run;
    });
}

function plainLetters(word: string, lexicon: Lexicon): string {
  const pieces = word.split(INVISIBLE).map((piece) =>
    piece
      .normalize('NFKC')
      .replace(FANCY_LETTERS, (letters) => anyAscii(letters).replace(/[()]/g, ''))
      .replace(/(?<=[\p{sc=Latin}\d])\p{M}+/gu, ''),
  );
  const joined = pieces.join('').replace(/\p{L}+/gu, (run) => unmix(run, lexicon));
  if (pieces.length === 1) return joined;
  // Invisible characters may stand inside words or in place of the spaces between them.
  return joined.replace(/[a-z]{5,}/gi, (run) => lexicon.split(run).join(' '));
}

function unmix(word: string, lexicon: Lexicon): string {
  const latin = Array.from(word, (letter) => LOOK_ALIKES.get(letter) ?? letter).join('');
  if (!/^\p{sc=Latin}+$/u.test(latin)) return word;
  if (latin !== word) return /\p{sc=Latin}/u.test(word) || (lexicon.has(latin) && !lexicon.has(word)) ? latin : word;
  // Accents scattered over an English word.
  const bare = anyAscii(word);
  return word.replace(/[a-z]/gi, '').length >= 2 && !lexicon.has(word) && lexicon.has(bare) ? bare : word;
}

function unleet(run: string, lexicon: Lexicon): string {
  if (!/[a-z]/i.test(run) || !/[\d@$!]/.test(run) || /^\d+(st|nd|rd|th|[kmgs]|[ap]m)$/i.test(run)) return run;
  const spell = (one: (index: number) => string): string =>
    run.replace(/[\d@$!]/g, (symbol, index: number) => (symbol === '1' ? one(index) : (LEET.get(symbol) ?? symbol)));
  // A 1 is an i or an l; when doubled, nearly always an l.
  const doubled = (index: number): string => (run[index - 1] === '1' || run[index + 1] === '1' ? 'l' : 'i');
  const readings = [spell(doubled), spell(() => 'l'), spell((index) => (index === run.indexOf('1') ? 'i' : 'l'))];
  const hasStem = (word: string): boolean =>
    /^[a-z]{7,20}$/i.test(word) &&
    [1, 2, 3, 4].some((cut) => word.length - cut >= 5 && lexicon.has(word.slice(0, -cut)));
  return readings.find((word) => lexicon.has(word)) ?? readings.find(hasStem) ?? run;
}
