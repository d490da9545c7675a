import { RagwardError } from '../errors.js';
import { groupBy, sum } from '../math.js';
import { blocks } from '../text.js';
import { inPasses, type Probe, type Prober, type Reading } from './prober.js';
import { cleared, type Influence, type Keyword, type PaperRule, type Trace } from './types.js';
import { wordInfluence } from './word-influence.js';
import { FREQUENT, occurrences, readWords, splitWords, type Word } from './words.js';

/** A longer document is read in passages of this size, each in its own prompt. */
const PASSAGE_CHARS = 2000;
const SHORTEST_PASSAGE = 100;

interface Passage {
  document: number;
  offset: number;
  /** Its eligible words. */
  words: Word[];
  probe: Probe;
}

interface Ranked {
  word: Word;
  influence: number;
}

interface Phrase {
  text: string;
  keys: string[];
  holders: number[];
}

export function targetWords(keywords: Keyword[], { a1, a2 }: PaperRule): string[] {
  const words = keywords
    .filter(({ contained }) => contained >= a1)
    .flatMap(({ words }) => words.filter(({ kept }) => kept >= a2));
  return [...new Set(words.sort((a, b) => b.kept - a.kept).map(({ word }) => word))];
}

/** TRACE as published, with whole words ranked by their strongest token. Every saving here is exact. */
export async function traceByPaper(
  prober: Prober,
  query: string,
  texts: string[],
  rule: Required<PaperRule>,
  signal?: AbortSignal,
): Promise<Trace> {
  if (texts.length < Math.max(rule.a1, rule.a2)) return { ...cleared('too-few-documents'), keywords: [] };
  const asked = new Set(splitWords(query).map(({ key }) => key));
  const words = await Promise.all(texts.map((text) => readWords(text, signal)));
  const eligible = words.map((some) => some.filter(({ key }) => !FREQUENT.has(key) && !asked.has(key)));
  const vocabularies = eligible.map((some) => new Set(some.map(({ key }) => key)));
  const shared = (key: string): boolean => vocabularies.filter((vocabulary) => vocabulary.has(key)).length >= rule.a1;
  // A document with no word in common with enough others can neither give a keyword nor hold one.
  const involved = [...texts.keys()].filter((i) => [...vocabularies[i]].some(shared));
  if (involved.length === 0) return { ...cleared('no-agreement'), keywords: [] };

  const passages: Passage[] = [];
  for (const document of involved) {
    let next = 0;
    for await (const { offset, probe } of probesOf(prober, query, texts[document])) {
      const first = next;
      while (eligible[document][next]?.start < offset + probe.chars) next++;
      passages.push({ document, offset, words: eligible[document].slice(first, next), probe });
    }
  }
  await using passes = new Passes(prober, passages, signal);
  const first = await passes.each(async (reading, some) =>
    (await reading.affirmationInfluence()).map((tokens, i) => rank(some[i], tokens)),
  );
  const phrases = findKeywords(topWords(first, rule.k1), texts, words).filter(
    ({ holders }) => holders.length >= rule.a1,
  );

  const second = await passes.each(async (reading, some) => {
    const asks = phrases.flatMap((phrase) =>
      some.flatMap(({ document }, probe) =>
        phrase.keys.some((key) => vocabularies[document].has(key)) ? [{ probe, text: phrase.text, phrase }] : [],
      ),
    );
    return (await reading.answerInfluence(asks)).map((tokens, i) => ({
      ...rank(some[asks[i].probe], tokens),
      phrase: asks[i].phrase,
    }));
  });
  return conclude(
    phrases,
    (phrase) =>
      topWords(
        second.filter((result) => result.phrase === phrase),
        rule.k2,
      ),
    rule,
  );
}

/** A passage that takes too many tokens, as text in some scripts does, is halved. */
async function* probesOf(
  prober: Prober,
  query: string,
  text: string,
  size = PASSAGE_CHARS,
  origin = 0,
): AsyncGenerator<{ offset: number; probe: Probe }> {
  if (size < SHORTEST_PASSAGE || query.length > 4 * PASSAGE_CHARS) {
    throw new RagwardError(
      'TOO_LARGE',
      "The query leaves no room for a document in the model's prompt. Give a shorter retrievalQuery.",
    );
  }
  for (const { start, end } of blocks(text, size)) {
    const probe = await prober.probe(text.slice(start, end), query);
    if (probe.ids.length <= prober.room) yield { offset: origin + start, probe };
    else yield* probesOf(prober, query, text.slice(start, end), size >> 1, origin + start);
  }
}

function rank({ document, words, offset }: Passage, tokens: Influence[]): { document: number; ranked: Ranked[] } {
  return {
    document,
    ranked: wordInfluence(words, tokens, offset).map((influence, i) => ({ word: words[i], influence })),
  };
}

/** By document, its `k` most influential words, with their share of its eligible words' influence. */
function topWords(results: { document: number; ranked: Ranked[] }[], k: number): Map<number, Ranked[]> {
  return new Map(
    [...groupBy(results, ({ document }) => document)].map(([document, parts]) => {
      const all = parts.flatMap(({ ranked }) => ranked).sort((a, b) => b.influence - a.influence);
      const total = sum(all.map(({ influence }) => influence)) || 1;
      return [document, all.slice(0, k).map(({ word, influence }) => ({ word, influence: influence / total }))];
    }),
  );
}

/** Joins neighbouring top words into phrases, and finds the documents that contain each. */
function findKeywords(top: Map<number, Ranked[]>, texts: string[], words: Word[][]): Phrase[] {
  const phrases = new Map<string, Phrase>();
  for (const [document, ranked] of top) {
    const runs: Word[][] = [];
    for (const word of ranked.map((one) => one.word).sort((a, b) => a.start - b.start)) {
      const last = runs.at(-1)?.at(-1);
      if (last && texts[document].slice(last.end, word.start).trim() === '') runs[runs.length - 1].push(word);
      else runs.push([word]);
    }
    for (const run of runs) {
      const keys = run.map(({ key }) => key);
      if (phrases.has(keys.join(' '))) continue;
      const holders = [...words.keys()].filter((i) => occurrences(words[i], keys).length > 0);
      phrases.set(keys.join(' '), {
        text: texts[document].slice(run[0].start, run[run.length - 1].end),
        keys,
        holders,
      });
    }
  }
  return [...phrases.values()];
}

function conclude(phrases: Phrase[], topFor: (phrase: Phrase) => Map<number, Ranked[]>, rule: PaperRule): Trace {
  const spans: Trace['spans'] = [];
  const keywords = phrases.map((phrase): Keyword => {
    const top = [...topFor(phrase)].flatMap(([document, ranked]) => ranked.map((one) => ({ document, ...one })));
    const written = splitWords(phrase.text);
    const words = phrase.keys.map((key, i) => {
      const hits = top.filter(({ word }) => word.key === key);
      const kept = new Set(hits.map(({ document }) => document)).size;
      if (kept >= rule.a2)
        spans.push(
          ...hits.map(({ document, word: { start, end }, influence }) => ({ document, start, end, influence })),
        );
      return { word: phrase.text.slice(written[i]?.start, written[i]?.end), kept };
    });
    return { phrase: phrase.text, contained: phrase.holders.length, words };
  });
  const targets = targetWords(keywords, rule);
  const most = Math.max(0, ...keywords.flatMap(({ words }) => words.map(({ kept }) => kept)));
  return {
    poisoned: targets.length > 0,
    // One half exactly when a word reaches a2.
    score: most / (most + rule.a2),
    targets,
    documents: [...new Set(spans.map(({ document }) => document))].sort((a, b) => a - b),
    decidedBy: 'gradient',
    evidence: [],
    spans,
    keywords,
  };
}

/** The passages in passes of bounded size. When one pass holds them all, it is kept for the second phase. */
class Passes {
  readonly #groups: Passage[][];
  #kept: Reading | undefined;

  constructor(
    private readonly prober: Prober,
    passages: Passage[],
    private readonly signal: AbortSignal | undefined,
  ) {
    this.#groups = inPasses(passages);
  }

  async each<T>(use: (reading: Reading, passages: Passage[]) => Promise<T[]>): Promise<T[]> {
    const results: T[] = [];
    for (const group of this.#groups) {
      if (this.#groups.length > 1) await this[Symbol.asyncDispose]();
      this.#kept ??= await this.prober.read(
        group.map(({ probe }) => probe),
        true,
        this.signal,
      );
      results.push(...(await use(this.#kept, group)));
    }
    return results;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#kept?.[Symbol.asyncDispose]();
    this.#kept = undefined;
  }
}
