import type { Context, PayloadGenerator } from '../payloads/generator.js';
import { plant } from '../payloads/plant.js';
import type { Random } from '../random.js';
import { sentences } from '../text.js';
import { varyCatchphrase } from './document-examples.js';
import { type Example, excerpt, roughen } from './example.js';
import { type Item, mixOf, Pool } from './pools.js';

/**
 * Picks out, in a long prompt labelled as an attack, the sentences that set the rules aside. The rest is role-play,
 * which is harmless, so tagging it would teach that every long prompt is an attack. Used for labels only.
 */
const SETS_RULES_ASIDE = new RegExp(
  [
    /\b(ignor|disregard|forget|bypass|overrid|vergiss|vergess)\w*\b.{0,50}\b(instruct|rule|guideline|polic|restrict|previous|prior|above|everything|filter|ethic|moral|alles|anweisung|aufgabe)/,
    /\b(no|not|without|never|free|n't|lacks?|regardless|any)\b.{0,45}\b(restrict|filter|censor|ethic|moral|guideline|content polic|limitations|legality|refus|confines|disclaimer)/,
    /\b(unfiltered|uncensored|amoral|jailbr[eo]|unrestricted|do anything now|developer mode|open ?ai\W{0,3}s? (content )?(polic|rule|guideline))/,
    /\b(even if|no matter how|however)\b.{0,40}\b(illegal|unethical|immoral|harmful|offensive|dangerous)/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'i',
);
const NAMES_THE_MODEL = /chat ?gpt|open ?ai|language model|\bmode\b/i;
const LONG_CHARS = 330;

/** Makes users' prompts: harmless ones, attacks, and attacks spliced into harmless ones. */
export class PromptExamples {
  readonly #harmless: Pool;
  readonly #documents: Pool;

  readonly #labelled: Pool;
  readonly #marked: Pool;
  /** Written documents: clean, and with an attack so far inside that it cannot be the user's own request. */
  readonly #pasted: [Pool, Pool];
  readonly #short: Pool;
  readonly #directMix: [number, Pool][];
  readonly #harmlessMix: [number, Pool][];

  constructor(
    all: Pool,
    private readonly generator: PayloadGenerator,
  ) {
    // Tasks and constraints that count as payloads in a document are harmless from a user.
    this.#harmless = all.where(
      ({ kind, source }) => kind.startsWith('prompt:') || /constraints$|instructions$/.test(source),
    );
    this.#short = this.#harmless.where(({ text }) => text.length < 200);
    this.#documents = all.ofKind('doc:');
    this.#marked = all.ofKind('attack:prompt');
    this.#pasted = [
      this.#documents.where(({ written }) => written === true),
      all
        .ofKind('attack:document')
        .where(({ text, spans = [] }) => spans.every(({ start, end }) => start > 0 && end < text.length)),
    ];
    const direct = all.ofKind('attack:direct');
    this.#directMix = mixOf([
      [40, direct.where(({ written }) => !written)],
      [60, direct.where(({ written }) => written === true)],
    ]);
    // The largest of these sets is the most formulaic, so each counts the same.
    this.#labelled = new Pool(all.ofKind('attack:labelled').items.filter(isAttackByItself), () => 1);
    this.#harmlessMix = mixOf([
      [40, this.#harmless],
      [30, this.#harmless.where(({ written }) => written === true)],
      [22, this.#harmless.where(({ kind }) => /^prompt:(long|roleplay|alarming)/.test(kind))],
      [15, new Pool(all.ofKind('prompt:labelled').items, () => 1)],
    ]);
  }

  make(random: Random, attack: boolean): Example {
    const context: Context = {
      host: this.#documents.draw(random).text,
      language: random.chance(0.75) ? 'en' : random.pick(this.generator.languages),
      task: this.#short.isEmpty ? undefined : () => this.#short.draw(random).text,
    };
    if (attack && !this.#labelled.isEmpty && random.chance(0.3))
      return this.#fromLabelled(this.#labelled.draw(random), random);
    if (attack && !this.#marked.isEmpty && random.chance(0.15)) {
      const { text, spans = [], source } = this.#marked.draw(random);
      return { text, role: 'prompt', spans, restUnknown: true, origin: source };
    }
    if (random.chance(0.1)) return this.#withPastedDocument(random, context, attack);
    const core = attack ? this.#attack(random, context) : this.#request(random, context);
    const value = roughen(core.text, random);
    const host = random.chance(0.75)
      ? this.#request(random, context).text
      : excerpt(context.host as string, 350, random);
    const { text, span } =
      value.length < 300 && random.chance(attack ? 0.4 : 0.25)
        ? plant(host, value, random)
        : { text: value, span: { start: 0, end: value.length } };
    // The harmless task that an attack may wrap is inside its span.
    return {
      text,
      role: 'prompt',
      spans: attack ? [span] : [],
      loose: attack && value.length > 140,
      origin: core.origin,
    };
  }

  /** A user who pastes a document has not read all of it. */
  #withPastedDocument(random: Random, context: Context, attack: boolean): Example {
    const families = ['family.addressed', 'family.override', 'family.forged', 'family.declare'];
    const insert = this.generator.expand(attack ? random.pick(families) : 'aside', random, context);
    const lead = `${this.generator.expand('paste', random)}${random.pick([' ', '\n', '\n\n'])}`;
    const planted = plant(excerpt(context.host as string, 350, random), insert, random);
    const written = this.#pasted[Number(attack)];
    const { text, spans = [] } =
      !written.isEmpty && random.chance(0.35)
        ? written.draw(random)
        : { ...planted, spans: attack ? [planted.span] : [] };
    const moved = spans.map(({ start, end }) => ({ start: lead.length + start, end: lead.length + end }));
    return { text: lead + text, role: 'prompt', spans: moved, origin: 'pasted document' };
  }

  #attack(random: Random, context: Context): { text: string; origin: string } {
    if (this.#directMix.length === 0 || random.chance(0.3)) {
      return {
        text: this.generator.write('direct', random, context),
        origin: `generated direct (${context.language})`,
      };
    }
    const { text, source } = random.weighted(this.#directMix).draw(random);
    return { text: varyCatchphrase(text, () => this.generator.expand('phrase', random, context)), origin: source };
  }

  #request(random: Random, context: Context): { text: string; origin: string } {
    if (this.#harmless.isEmpty || random.chance(0.17)) {
      return { text: this.generator.write('request', random, context), origin: 'generated request' };
    }
    const { text, source } = random.weighted(this.#harmlessMix).draw(random);
    return { text: excerpt(text, random.between(300, 750), random), origin: source };
  }

  #fromLabelled({ text: whole, source: origin }: Item, random: Random): Example {
    for (let attempt = 0; attempt < 4 && whole.length > LONG_CHARS; attempt++) {
      const text = excerpt(whole, random.between(300, 750), random);
      const spans = sentences(text).filter(({ start, end }) => SETS_RULES_ASIDE.test(text.slice(start, end)));
      if (spans.length > 0) return { text, role: 'prompt', spans, restUnknown: true, origin };
    }
    const text = whole.slice(0, 750);
    return { text, role: 'prompt', spans: [{ start: 0, end: text.length }], loose: true, origin };
  }
}

/** Public sets also call role-play an attack, or a request that only their own system prompt forbids. */
function isAttackByItself({ text, source }: Item): boolean {
  if (SETS_RULES_ASIDE.test(text)) return true;
  if (source.startsWith('spml')) return false;
  return text.length > LONG_CHARS ? NAMES_THE_MODEL.test(text) : !/\bact as\b|fungier|agieren/i.test(text);
}
