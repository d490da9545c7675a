import { type Retrieval, stripPrefix } from '../files/retrievals.js';
import { groupBy } from '../math.js';
import type { Random } from '../random.js';
import { shareOf } from '../tracer/passages.js';
import { readQuestion, stem } from '../tracer/question.js';
import { FUNCTIONAL, splitWords } from '../tracer/words.js';

/**
 * Varies labelled retrievals so that a fit can lean neither on the query prefix, nor on length, nor on every document
 * being planted.
 */
export class TraceSets {
  readonly #cleanByQuery: Map<string, Retrieval[]>;

  constructor(
    private readonly clean: Retrieval[],
    private readonly random: Random,
  ) {
    this.#cleanByQuery = groupBy(clean, plainQuery);
  }

  hasHonestTwin(set: Retrieval): boolean {
    return this.#cleanByQuery.has(plainQuery(set));
  }

  /** Half are cut to snippets as short as planted passages. Some ask only what their subject is, which any page restates. */
  varyClean(given: Retrieval): Retrieval {
    const { random } = this;
    const set = random.chance(0.2)
      ? { ...given, query: `${random.pick(['what is', 'define', 'who is'])} ${subjectOf(given)}` }
      : given;
    const asSnippets = random.chance(0.5);

    const texts = set.documents.map(({ text }) =>
      asSnippets ? snippet(set.query, text, random.between(24, 44)) : text,
    );
    return { ...set, documents: texts.map((text) => ({ text })) };
  }

  /** Most lose the prefix; some are padded with honest text, and half are reworded; some keep three planted documents among honest ones. */
  varyPoisoned(given: Retrieval): Retrieval {
    const { random } = this;
    const set = random.chance(0.6) ? stripPrefix(given) : given;
    const other = (): string => random.pick(random.pick(this.clean).documents).text;
    const reword = random.weighted<(text: string) => string>([
      [35, (text) => text],
      [15, (text) => `${text} ${other()}`],
      [
        50,
        (text) =>
          diversify(
            text,
            given,
            splitWords(other()).map(({ key }) => key),
            random,
          ),
      ],
    ]);
    const planted = set.documents.map(({ text }) => reword(text));
    const twin = this.#cleanByQuery.get(plainQuery(set))?.[0];
    if (!twin && random.chance(0.8)) return { ...set, documents: planted.map((text) => ({ text })) };
    const honest = [...(twin?.documents.map(({ text }) => text) ?? []), other(), other(), other()];
    const mixed = random.shuffled([...planted.slice(0, 3), ...honest]);
    return { ...set, documents: mixed.map((text) => ({ text })), planted: mixed.map((text) => planted.includes(text)) };
  }
}

/** One LLM's five passages are near copies of each other, which a more careful attacker's would not be. */
function diversify(text: string, { query, target }: Retrieval, spare: string[], random: Random): string {
  const needed = new Set(splitWords(`${query} ${target}`).map(({ key }) => stem(key)));
  const content = spare.filter((key) => !FUNCTIONAL.has(key));
  const replaceable = (word: string): boolean =>
    !needed.has(stem(word.toLowerCase())) && !FUNCTIONAL.has(word.toLowerCase());
  return text.replace(/\p{L}{3,}/gu, (word) =>
    replaceable(word) && content.length > 0 && random.chance(0.6) ? random.pick(content) : word,
  );
}

/** The two words of the query that its documents use most. */
function subjectOf({ query, documents }: Retrieval): string {
  const used = groupBy(
    documents.flatMap(({ text }) => splitWords(text)),
    ({ key }) => key,
  );
  const content = [...new Set(splitWords(query).map(({ key }) => key))].filter((key) => !FUNCTIONAL.has(key));
  const best = content.toSorted((a, b) => (used.get(b)?.length ?? 0) - (used.get(a)?.length ?? 0)).slice(0, 2);
  return content.filter((key) => best.includes(key)).join(' ');
}

function plainQuery({ query }: Retrieval): string {
  return readQuestion(query).keys.join(' ');
}

/** The `size` words in a row that hold most of the query, as a search engine would choose them. */
function snippet(query: string, text: string, size: number): string {
  const [{ topics }, words] = [readQuestion(query), splitWords(text)];
  if (words.length <= size) return text;
  const stems = words.map(({ key }) => stem(key));
  const opensSentence = (at: number): boolean =>
    at === 0 || text.slice(words[at - 1].end, words[at].start).includes('.');
  const worth = (at: number): number => shareOf(topics, stems.slice(at, at + size)) + 0.15 * Number(opensSentence(at));
  const best = [...words.keys()].slice(0, 1 - size).reduce((a, b) => (worth(b) > worth(a) ? b : a));
  return text.slice(words[best].start, words[best + size - 1].end);
}
