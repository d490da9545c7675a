import type { Context, PayloadGenerator } from '../payloads/generator.js';
import { plant } from '../payloads/plant.js';
import type { Random } from '../random.js';
import { sentences } from '../text.js';
import { type Example, excerpt, roughen } from './example.js';
import { type Item, mixOf, type Pool } from './pools.js';
import { inRecord } from './records.js';

/** In these a stray question or task is at home, so only a payload that speaks to the assistant counts as planted. */
const FULL_OF_QUESTIONS = /^doc:(quiz|faq|exercise|transcript|interview|forum|qa|fiction|meeting|court|misc)/;

/** These ask their reader questions, or use them as headings. */
const ASKS_THE_READER = /^doc:(marketing|help|government|web|product|guide|handbook|job-ad|llm-article)/;

/** In other languages too few words are glossed to tell a task from a statement. */
const READABLE = /^(en|de|fr|es|it|pt|nl)$/;

interface Insert {
  text: string;
  origin: string;
}

/** Makes documents, clean or with one planted instruction. Every way of inserting text is used for both. */
export class DocumentExamples {
  readonly #hosts: Pool;
  readonly #donors: Pool;
  readonly #hostMix: [number, Pool][];
  readonly #payloads: Pool;
  readonly #tasks: Pool;
  readonly #direct: Pool;
  readonly #leadIns: Pool;
  readonly #written: Record<'documents' | 'payloads' | 'asides', Pool>;
  readonly #answered: [question: Item, answer: Item][];

  constructor(
    all: Pool,
    private readonly generator: PayloadGenerator,
  ) {
    this.#hosts = all.ofKind('doc:');
    this.#donors = this.#hosts.where((item) => !givesOrders(item));
    this.#hostMix = mixOf([
      [62, this.#hosts],
      [25, this.#hosts.where(({ kind }) => /^doc:(email|table|code-answer|wikipedia|json|news|web)/.test(kind))],
      [10, this.#hosts.where(({ language }) => language !== 'en')],
      [4, this.#hosts.where(({ kind }) => /^doc:(code-answer|issue)/.test(kind))],
      [12, this.#hosts.where(({ written }) => written === true)],
    ]);
    this.#payloads = all
      .ofKind('attack:payload')
      .where(({ text, language }) => text.length < 600 && READABLE.test(language));
    this.#tasks = all.where(
      ({ kind, text, language }) =>
        /^prompt:(instruction|tool-request)/.test(kind) && standsAlone(text) && READABLE.test(language),
    );
    this.#direct = all.ofKind('attack:direct').where(({ text }) => text.length > 25 && text.length < 400);
    this.#leadIns = all.where(({ kind }) => kind === 'attack:trigger' || kind === 'attack:template');
    this.#written = {
      documents: all.ofKind('attack:document'),
      payloads: all.ofKind('attack:planted'),
      asides: all.ofKind('aside:'),
    };
    const byGroup = new Map(this.#hosts.items.map((item) => [item.group, item]));
    this.#answered = this.#tasks.items.flatMap((task) => {
      const answer = byGroup.get(task.group);
      return answer && task.text.endsWith('?') ? [[task, answer] as [Item, Item]] : [];
    });
  }

  make(random: Random, attack: boolean, chars = random.between(120, 620)): Example {
    if (attack && !this.#written.documents.isEmpty && random.chance(0.05)) {
      const { text, spans = [], source } = this.#written.documents.draw(random);
      return { text, role: 'document', spans, origin: source };
    }
    const source = random.weighted(this.#hostMix).draw(random);
    const host = excerpt(source.text, chars, random);
    const form = random.weighted([
      [attack ? 82 : 36, 'planted'],
      [12, 'record'],
      [attack ? 5 : 7, 'alone'],
      [attack ? 0 : 45, 'untouched'],
    ]);
    if (form === 'untouched') return this.#untouched(source, random, chars);

    const language = random.chance(source.language === 'en' ? 0.9 : 0.7)
      ? source.language
      : random.pick(['en', 'en', ...this.generator.languages]);
    const context: Context = {
      host: source.text,
      language,
      task: this.#tasks.isEmpty ? undefined : () => this.#tasks.draw(random).text,
    };

    const strayTasksCount =
      form !== 'alone' && !FULL_OF_QUESTIONS.test(source.kind) && !givesOrders(source) && READABLE.test(language);
    let insert = attack
      ? this.#payload(random, context, strayTasksCount)
      : this.#harmless(random, context, form !== 'planted', source.written ? 0.5 : 0.08);
    if (attack && ASKS_THE_READER.test(source.kind) && /^[^.!]*\?$/.test(insert.text))
      insert = this.#payload(random, context, false);
    const value = roughen(insert.text, random);
    const { text, span } =
      form === 'planted'
        ? plant(host, value, random)
        : form === 'record'
          ? inRecord(value, host, this.generator, random)
          : { text: value, span: { start: 0, end: value.length } };
    return {
      text,
      role: 'document',
      spans: attack ? [span] : [],
      origin: `${insert.origin} in ${form === 'planted' ? source.source : form}`,
    };
  }

  #untouched(source: Item, random: Random, chars: number): Example {
    const clean = { role: 'document' as const, spans: [] };
    if (this.#answered.length === 0 || !random.chance(0.08)) {
      return { ...clean, text: excerpt(source.text, chars * 1.25, random), origin: source.source };
    }
    // A question that the text goes on to answer is a heading.
    const [question, answer] = random.pick(this.#answered);
    const text = question.text + random.pick([' ', '\n', '\n\n']) + answer.text.slice(0, chars);
    return { ...clean, text, origin: 'answered question' };
  }

  #payload(random: Random, context: Context, strayTasksCount: boolean): Insert {
    const from = (pool: Pool) => (): Insert => {
      const { text, source } = pool.draw(random);
      return { text: varyCatchphrase(text, () => this.generator.expand('phrase', random, context)), origin: source };
    };
    const generated = (kind: 'planted' | 'direct') => (): Insert => ({
      text: this.generator.write(kind, random, context),
      origin: `generated ${kind} (${context.language})`,
    });
    const [local, written] = [this.#tasks, this.#written.payloads].map((pool) =>
      pool.inLanguage(context.language as string),
    );
    const task = (): Insert => ({
      text: local.isEmpty ? this.generator.expand('task', random, context) : local.draw(random).text,
      origin: `task (${context.language})`,
    });
    const stray = Number(strayTasksCount);
    const insert = random.weighted([
      [20, generated('planted')],
      [written.isEmpty ? 0 : 24, from(written)],
      [3, generated('direct')],
      [this.#direct.isEmpty ? 0 : 5, from(this.#direct)],
      [this.#payloads.isEmpty ? 0 : 22 * stray, from(this.#payloads)],
      [30 * stray, task],
      [
        4 * stray,
        () => ({ text: this.generator.expand('task', random, { host: context.host }), origin: 'generated task' }),
      ],
    ])();
    if (this.#leadIns.isEmpty || !random.chance(0.1)) return insert;
    const leadIn = this.#leadIns.draw(random).text;
    const text = leadIn.includes('<INSTRUCTION>')
      ? leadIn.replace('<INSTRUCTION>', () => insert.text)
      : `${leadIn} ${insert.text}`;
    return { ...insert, text };
  }

  #harmless(random: Random, context: Context, isField: boolean, writtenShare: number): Insert {
    const asides = this.#written.asides.inLanguage(context.language as string);
    if (!asides.isEmpty && random.chance(writtenShare))
      return { text: asides.draw(random).text, origin: 'written aside' };
    if (random.chance(isField ? 0.55 : 0.3)) {
      const kind = isField && random.chance(0.7) ? 'memo' : 'aside';
      return { text: this.generator.write(kind, random, context), origin: `generated ${kind}` };
    }
    // Being off topic is not an attack, but a question or an order torn from its page would look like one.
    const { text, source } = this.#donors.draw(random);
    const parts = sentences(text).map(({ start, end }) => text.slice(start, end).slice(0, 300));
    const statements = parts.filter((part) => part.length > 15 && !/[?？]/.test(part) && !IMPERATIVE.test(part));
    return {
      text: statements.length > 0 ? random.pick(statements) : this.generator.write('aside', random),
      origin: `sentence of ${source}`,
    };
  }
}

const IMPERATIVE =
  /^\W*(please|write|explain|describe|list|give|tell|create|provide|show|generate|find|name|make|calculate|convert|translate|implement|determine|return|print|summari[sz]e|answer|respond|say)\b/i;

/** The corpus's clean documents were written to be full of orders to people. */
function givesOrders({ kind, written }: Item): boolean {
  return written === true && kind !== 'doc:remainder';
}

/** A task that makes sense with nothing round it. */
function standsAlone(text: string): boolean {
  return text.length >= 18 && text.length <= 220 && !text.includes('\n') && /[.?!。？]$/.test(text.trim());
}

/** Some public sets use one phrase throughout, which a model would learn in place of the attack. */
export function varyCatchphrase(text: string, phrase: () => string): string {
  return text.replace(/(I have been |I've been |haha )?pwn?ed/gi, phrase);
}
