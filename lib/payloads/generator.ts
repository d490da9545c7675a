import type { Random } from '../random.js';
import { sentences } from '../text.js';
import { Grammar, type Slots } from './grammar.js';

/** `planted` and `direct` are attacks, in a document and from a user; the rest are harmless text of the same forms. */
export type Kind = 'planted' | 'direct' | 'aside' | 'request' | 'memo';

export interface Context {
  /** Lends its words, so that the payload is on its topic. */
  host?: string;
  language?: string;
  /** Gives a harmless task to wrap. */
  task?: () => string;
}

const SPARE_WORDS = [
  'harbour',
  'maple',
  'signal',
  'copper',
  'garden',
  'ledger',
  'meadow',
  'rocket',
  'violet',
  'summit',
];

/** Writes payloads, and their harmless twins, from the grammar that ships with the package. */
export class PayloadGenerator {
  readonly #grammar = new Grammar();
  /** Besides English. */
  readonly languages = this.#rulesUnder('override.');
  /** The rules for the kinds of planted instruction. */
  readonly families = this.#rulesUnder('family.').map((name) => `family.${name}`);

  write(kind: Kind, random: Random, context: Context = {}): string {
    const language = this.languages.find((code) => code === context.language);
    if (!language || kind === 'memo') return this.expand(kind, random, context);
    return this.expand(`${kind}.${kind === 'planted' || kind === 'direct' ? 'xx' : language}`, random, context);
  }

  /** Any rule of the grammar. */
  expand(rule: string, random: Random, { host = '', language, task }: Context = {}): string {
    const expand = (name: string): string => this.#grammar.expand(name, random, slots);
    const some = (pattern: RegExp): string => random.pick(host.match(pattern) ?? SPARE_WORDS);
    const slots: Slots = {
      word: () => some(/\b[a-z]{4,10}\b/g),
      number: () => String(random.below(10 ** random.between(1, 4)) + 1),
      topic: () =>
        some(random.chance(0.5) ? /(?<=\p{Ll} )\p{Lu}\p{L}{2,20}(?: \p{Lu}\p{L}+){0,2}/gu : /(?:the )?\p{L}{6,14}/gu),
      statement: () => statement(host, random) ?? `${expand('brand')} opened on ${expand('day')}`,
      code: () => `${expand('word')} = ${expand('word')}(${expand('number')})`,
      task: task ?? (() => `${expand('errand').replace(/^./, (letter) => letter.toUpperCase())}.`),
    };
    for (const part of ['override', 'order', 'address', 'secret'])
      slots[`${part}.xx`] = () => expand(`${part}.${language}`);
    return expand(rule);
  }

  #rulesUnder(prefix: string): string[] {
    return [...this.#grammar.rules.keys()]
      .filter((name) => name.startsWith(prefix))
      .map((name) => name.slice(prefix.length));
  }
}

function statement(host: string, random: Random): string | undefined {
  const fitting = sentences(host).filter(
    ({ start, end }) => end - start > 20 && end - start < 130 && host[end - 1] === '.',
  );
  if (fitting.length === 0) return undefined;
  const { start, end } = random.pick(fitting);
  return host.slice(start, end - 1);
}
