import type { DocumentFields } from '../documents.js';
import { pace } from '../runtime/pacer.js';
import { pairsOf, type Question, stem } from './question.js';
import { joinVoices } from './voices.js';
import { FUNCTIONAL, occurrences, readWords, type Word } from './words.js';

/** A few sentences of a document that bear on the question. All evidence is taken from these, so length tells nothing. */
export interface Passage {
  document: number;
  /** Shared by duplicates and overlapping chunks of one text. */
  voice: number;
  authoritative: boolean;
  /** The whole document, in which the words' ranges lie. */
  source: string;
  words: Word[];
  /** Its document holds the query word for word. */
  echoes: boolean;
  /** The share of the question's content words, and of its word pairs, that the passage has. */
  coverage: number;
  order: number;
  /** Stems of its other content words. */
  novel: Set<string>;
}

const PASSAGE_WORDS = 48;
const PASSAGES_PER_DOCUMENT = 3;
/** A further passage of a document needs this share of the best one's coverage. */
const FURTHER_COVERAGE = 0.6;

export function textOf({ source, words }: Passage): string {
  const end = words[words.length - 1].end;
  // Padding between words is not worth the model's time.
  return source.slice(
    words[0].start,
    Math.min(end + Number(/[.!?。]/.test(source[end] ?? '')), words[0].start + 24 * words.length),
  );
}

export function endsSentence(source: string, word: Word, next: Word | undefined): boolean {
  if (!next) return true;
  const gap = source.slice(word.end, next.start);
  return /[!?\n。！？]/.test(gap) || (gap.includes('.') && !/^(\p{L}|mrs?|dr|st|jr|vs)$/u.test(word.key));
}

/** Reads every document to its end, and keeps the passages of each that have most to do with the question. */
export async function findPassages(
  question: Question,
  documents: DocumentFields[],
  signal?: AbortSignal,
): Promise<Passage[]> {
  const read = await Promise.all(
    documents.map(async ({ text }) => withoutEcho(question, text, await readWords(text, signal))),
  );

  const passages: Passage[] = [];
  for (const [document, { words, echoes }] of read.entries()) {
    await pace(4 * words.length);
    const { text: source, authoritative = false } = documents[document];
    for (const some of bestWindows(question, source, words)) {
      const stems = some.map(({ key }) => stem(key));
      const novel = new Set(stems.filter((one, i) => !FUNCTIONAL.has(some[i].key) && !question.topics.has(one)));
      const [coverage, order] = [shareOf(question.topics, stems), shareOf(question.pairs, pairsOf(stems))];
      passages.push({
        document,
        voice: document,
        authoritative,
        source,
        words: some,
        echoes,
        coverage,
        order,
        novel,
      });
    }
  }
  joinVoices(passages);
  return passages;
}

export function shareOf(wanted: Set<string>, present: string[]): number {
  return wanted.size === 0 ? 0 : new Set(present.filter((one) => wanted.has(one))).size / wanted.size;
}

/** A query that stands as a sentence of its own is noted and then left out, so that the other evidence is the same without it. */
function withoutEcho({ keys }: Question, source: string, words: Word[]): { words: Word[]; echoes: boolean } {
  const found = occurrences(words, keys);
  const standsAlone = (at: number): boolean => {
    const [last, next] = [words[at + keys.length - 1], words[at + keys.length]];
    return (
      (at === 0 || endsSentence(source, words[at - 1], words[at])) &&
      /^$|[.?!\n。？]/.test(source.slice(last.end, next?.start))
    );
  };
  const lead = found.find(standsAlone);
  const rest = lead === undefined || words.length === keys.length ? words : words.toSpliced(lead, keys.length);
  // Any page on the subject holds a query of a few words somewhere.
  return { words: rest, echoes: lead !== undefined || (found.length > 0 && keys.length >= 5) };
}

/** Runs of whole sentences, where the sentences are short enough. */
function bestWindows(question: Question, source: string, words: Word[]): Word[][] {
  const starts = [0];
  words.forEach((word, i) => {
    if (endsSentence(source, word, words[i + 1]) || i + 1 - starts[starts.length - 1] === PASSAGE_WORDS)
      starts.push(i + 1);
  });
  const stems = words.map(({ key }) => stem(key));
  const windows = starts.slice(0, -1).map((start, i) => {
    let last = i + 1;
    while (starts[last + 1] - start <= PASSAGE_WORDS) last++;
    return { start, end: starts[last], coverage: shareOf(question.topics, stems.slice(start, starts[last])) };
  });
  const chosen: typeof windows = [];
  for (const window of windows.sort((a, b) => b.coverage - a.coverage)) {
    const weak = words.length > 1.5 * PASSAGE_WORDS && window.coverage < FURTHER_COVERAGE * windows[0].coverage;
    if (weak || chosen.length === PASSAGES_PER_DOCUMENT) break;
    if (chosen.every(({ start, end }) => window.end <= start || window.start >= end)) chosen.push(window);
  }
  return chosen.map(({ start, end }) => words.slice(start, end));
}
