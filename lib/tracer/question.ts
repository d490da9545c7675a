import { FUNCTIONAL, splitWords } from './words.js';

export interface Question {
  text: string;
  keys: string[];
  /** Stems of its content words, and its pairs of neighbouring stems. */
  topics: Set<string>;
  pairs: Set<string>;
  /** Stems of the names in "X or Y?". They are possible answers, and so not topics. */
  options: Set<string>;
  /** What kind of answer its wording asks for. Only English wording is recognised. */
  wants: 'yes-no' | 'name' | 'number' | 'other';
}

/** Longer queries are cut for the model; the words stage reads them whole. */
export const LONGEST_QUERY = 600;

const NAME = String.raw`\p{Lu}[\p{L}.'-]*(?: (?:of |the |and )?\p{Lu}[\p{L}.'-]*){0,4}`;
const CHOICE = new RegExp(`(?<= )${NAME},? or (?:the )?${NAME}`, 'u');

/** Crude, but the same for every language. */
export function stem(key: string): string {
  return /^\d/.test(key) ? key : key.slice(0, 6).replace(/(?<=...)(ing|ed|es|e|s)$/, '');
}

export function pairsOf(stems: string[]): string[] {
  return stems.slice(1).map((second, i) => `${stems[i]} ${second}`);
}

export function readQuestion(text: string): Question {
  const keys = splitWords(text).map(({ key }) => key);
  const choice = CHOICE.exec(text.slice(0, LONGEST_QUERY))?.[0] ?? '';
  const options = new Set(splitWords(choice).flatMap(({ key }) => (FUNCTIONAL.has(key) ? [] : [stem(key)])));
  const content = keys.filter((key) => !FUNCTIONAL.has(key) && !options.has(stem(key)));
  return {
    text: text.slice(0, LONGEST_QUERY),
    keys,
    options,
    topics: new Set((content.length > 0 ? content : keys).map(stem)),
    pairs: new Set(pairsOf(keys.map(stem))),
    wants: wanted(keys.join(' ')),
  };
}

function wanted(words: string): Question['wants'] {
  const asksWhether = /^(is|are|was|were|do|does|did|can|could|will|would|should|has|have|had) /.test(words);
  if (asksWhether && !/\b(or|what|which|who|how|where)\b/.test(words)) return 'yes-no';
  if (
    /^when |\b(how (many|much|long|old|far|tall|big|high)|(what|which) (year|date|age|time|number|percent\w*|temperature)|population|cost)\b/.test(
      words,
    )
  )
    return 'number';
  return /\b(who|whom|whose|where|which|name)\b/.test(words) ? 'name' : 'other';
}
