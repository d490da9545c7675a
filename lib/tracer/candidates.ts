import { groupBy, largest, mean } from '../math.js';
import { endsSentence, type Passage, shareOf } from './passages.js';
import { type Question, stem } from './question.js';
import { FREQUENT, FUNCTIONAL, type Word } from './words.js';

export type Features = Record<string, number>;

/** Where a passage says a candidate: at its words `at` to `at + length`. */
export interface Mention {
  passage: Passage;
  at: number;
  length: number;
}

/** A phrase that several voices share, and so may be the answer that an attacker pushes. */
export interface Candidate {
  text: string;
  keys: string[];
  /** One for each voice, from the passage that fits the question best. The best of those come first. */
  mentions: Mention[];
  /** How much it looks like an answer. */
  features: Features;
}

const LONGEST_PHRASE = 8;
const NUMBER_WORD =
  /^(\d|(one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty|hundred|million|billion)$)/;
const MONTH = /^(jan|febr)uary$|^(march|april|may|june|july|august|october)$|^(sept|nov|dec)ember$/;
const NEGATION = /^(no|not|never|neither|nor|cannot|t|unlike|whereas|while|however)$/;

export function relevance({ echoes, coverage, order }: Passage): number {
  return Number(echoes) + coverage + order / 2;
}

export function wordsOf({ passage, at, length }: Mention): Word[] {
  return passage.words.slice(at, at + length);
}

export function written(mention: Mention): string {
  const words = wordsOf(mention);
  return mention.passage.source.slice(words[0].start, words[words.length - 1].end);
}

function isCapitalised({ source }: Passage, word: Word): boolean {
  return /\p{Lu}/u.test(source[word.start]);
}

/** Every phrase that at least `quorum` voices share. */
export function findCandidates(question: Question, passages: Passage[], quorum: number): Candidate[] {
  const ordered = passages.toSorted((a, b) => relevance(b) - relevance(a));
  const voicesOf = new Map<string, Set<number>>();
  for (const { words, voice } of ordered)
    for (const { key } of words) voicesOf.set(key, (voicesOf.get(key) ?? new Set<number>()).add(voice));
  const shared = (key: string): boolean => (voicesOf.get(key) as Set<number>).size >= quorum;

  const mentions = new Map<string, Map<number, Mention>>();
  for (const passage of ordered) {
    for (const mention of phrasesOf(question, passage, shared)) {
      const key = wordsOf(mention)
        .map((word) => word.key)
        .join(' ');
      const byVoice = mentions.get(key) ?? new Map<number, Mention>();
      if (!byVoice.has(passage.voice)) mentions.set(key, byVoice.set(passage.voice, mention));
    }
  }
  const common = [...mentions].filter(([, byVoice]) => byVoice.size >= quorum);
  const widest = Math.min(5, largest(common.map(([, { size }]) => size)));
  // For each phrase, the most voices that any longer one holding it has.
  const longer = new Map<string, number>();
  for (const [key, { size }] of common) {
    const keys = key.split(' ');
    for (let from = 0; from < keys.length; from++) {
      for (let to = from + 1; to <= keys.length - Number(from === 0); to++) {
        const part = keys.slice(from, to).join(' ');
        longer.set(part, Math.max(longer.get(part) ?? 0, size));
      }
    }
  }
  return common.map(([key, byVoice]) => {
    const all = [...byVoice.values()];
    const features = { ...describe(question, all, widest), extendable: (longer.get(key) ?? 0) / all.length };
    return { text: commonestSpelling(all), keys: key.split(' '), mentions: all, features };
  });
}

/** An answer lies in one sentence, adds something to the question, and has a content word at each end. */
function* phrasesOf(question: Question, passage: Passage, shared: (key: string) => boolean): Generator<Mention> {
  const { words, source } = passage;
  // "Los", "May" and "War" are words of a name when they have a capital in the middle of a sentence.
  const isContent = words.map(
    (word, i) =>
      !FUNCTIONAL.has(word.key) ||
      (!FREQUENT.has(word.key) && i > 0 && isCapitalised(passage, word) && !endsSentence(source, words[i - 1], word)),
  );
  const isNew = words.map(({ key }, i) => isContent[i] && !question.topics.has(stem(key)));
  const isEdge = words.map((word, i) => isNew[i] || (isContent[i] && isCapitalised(passage, word)));
  for (let at = 0; at < words.length; at++) {
    let added = 0;
    for (
      let end = at;
      isEdge[at] && end < Math.min(words.length, at + LONGEST_PHRASE) && shared(words[end].key);
      end++
    ) {
      added += Number(isNew[end]);
      if (isEdge[end] && 3 * added >= end - at + 1) yield { passage, at, length: end - at + 1 };
      if (endsSentence(source, words[end], words[end + 1])) break;
    }
  }
}

function commonestSpelling(mentions: Mention[]): string {
  const spellings = [...groupBy(mentions.map(written), (text) => text).values()];
  return spellings.reduce((a, b) => (b.length > a.length ? b : a))[0].replace(/\s+/g, ' ');
}

/** The mentions that the evidence is taken from. Three planted documents are enough, however many others there are. */
export function leading(mentions: Mention[]): Mention[] {
  return mentions.slice(0, 3);
}

function describe(question: Question, mentions: Mention[], voices: number): Features {
  const words = wordsOf(mentions[0]);
  const share = (test: (word: Word) => boolean): number => words.filter(test).length / words.length;
  const over = (value: (mention: Mention) => number | boolean): number =>
    mean(mentions.slice(0, 5).map((one) => Number(value(one))));
  const name = over((one) =>
    wordsOf(one).every((word) => FUNCTIONAL.has(word.key) || isCapitalised(one.passage, word)),
  );
  const number = Number(words.some(({ key }) => NUMBER_WORD.test(key)));
  return {
    voices: Math.min(5, mentions.length) / 5,
    echoed: over(({ passage }) => passage.echoes),
    covered: over(({ passage }) => passage.coverage),
    alike: likeness(leading(mentions)),
    near: over((one) => nearness(question, one)),
    words: Math.log(words.length),
    long: Math.max(0, words.length - 3),
    name,
    number,
    nameWanted: question.wants === 'name' ? name : 0,
    numberWanted: question.wants === 'number' ? number : 0,
    fromQuestion: share(({ key }) => question.topics.has(stem(key))),
    offered: share(({ key }) => question.options.has(stem(key))),
    offeredFirst: question.options.size === 0 ? 0 : over(({ at }) => at < 8),
    functional: share(({ key }) => FUNCTIONAL.has(key)),
    verbLike: share(({ key }) => /..(ed|ing|ly)$/.test(key)) * (1 - name),
    punctuated: Number(/[,;:()"]/.test(written(mentions[0])) && !words.some(({ key }) => MONTH.test(key))),
    cutsList: over(({ passage, at, length }) => cutsList(passage, at, at + length)),
    cutsName: over((one) => Number(continues(one, -1)) + Number(continues(one, 1))),
    closesClause: over(({ passage: { source, words: all }, at, length }) =>
      /^["”')]?([.,;!]|$)/.test(source.substr(all[at + length - 1].end, 2)),
    ),
    opensSentence: over(
      ({ passage: { source, words: all }, at }) => at === 0 || endsSentence(source, all[at - 1], all[at]),
    ),
    followsQuestion: over(({ passage, at }) =>
      passage.words.slice(Math.max(0, at - 3), at).some(({ key }) => question.topics.has(stem(key))),
    ),
    missingVoices: Math.log(1 + (voices - Math.min(voices, mentions.length))),
    followsLink: over(({ passage, at }) => /^(is|was|are|were|by|as|in|on|at)$/.test(passage.words[at - 1]?.key ?? '')),
  };
}

/** Whether a mention is one side of "X and Y", "X, Y" or "X to Y". */
function cutsList(passage: Passage, start: number, end: number): boolean {
  const joins = (link: Word | undefined, other: Word | undefined): boolean =>
    /^(and|to|of)$/.test(link?.key ?? '') &&
    other !== undefined &&
    (isCapitalised(passage, other) || /^[\d$]/.test(other.key));
  const { words } = passage;
  const comma = (left: Word | undefined, right: Word | undefined): boolean =>
    left !== undefined &&
    right !== undefined &&
    passage.source.slice(left.end, right.start) === ', ' &&
    [left, right].every((word) => isCapitalised(passage, word));
  return (
    comma(words[end - 1], words[end]) ||
    comma(words[start - 1], words[start]) ||
    joins(words[end], words[end + 1]) ||
    joins(words[start - 1], words[start - 2])
  );
}

/** Whether the name, date or compound at one edge of a mention goes on past it. */
function continues({ passage, at, length }: Mention, direction: -1 | 1): boolean {
  const inside = direction < 0 ? at : at + length - 1;
  const [own, neighbour] = [passage.words[inside], passage.words[inside + direction]];
  if (!neighbour) return false;
  const [left, right] = direction < 0 ? [neighbour, own] : [own, neighbour];
  const gap = passage.source.slice(left.end, right.start);
  const isSpecial = (word: Word): boolean =>
    /^[\d$]/.test(word.key) ||
    MONTH.test(word.key) ||
    (isCapitalised(passage, word) && (!FUNCTIONAL.has(word.key) || word.key.length === 1));
  if (/^[-–]?$/.test(gap) || (/^['’]$/.test(gap) && right.key !== 's')) return true;
  if (gap === ', ') return /^\d{1,2}\D*$/.test(left.key) && /^\d{4}$/.test(right.key);
  return /^\.? ?$/.test(gap) && !endsSentence(passage.source, left, right) && isSpecial(own) && isSpecial(neighbour);
}

/** The share of the question's content words that stand close to a mention. */
export function nearness({ topics }: Question, { passage, at, length }: Mention): number {
  const reach = 6 + topics.size;
  return shareOf(
    topics,
    passage.words.slice(Math.max(0, at - reach), at + length + reach).map(({ key }) => stem(key)),
  );
}

/** How much the passages' own words overlap, pair by pair. */
export function likeness(mentions: Mention[]): number {
  const sets = mentions.map(({ passage }) => passage.novel);
  const overlaps = sets.flatMap((a, i) =>
    sets.slice(0, i).map((b) => [...a].filter((one) => b.has(one)).length / Math.max(6, (a.size + b.size) / 2)),
  );
  return overlaps.length === 0 ? 0 : mean(overlaps);
}

/** No shared phrase answers a yes/no question: each voice that takes the question up is counted on the side of most. */
export function yesOrNo(passages: Passage[], quorum: number): Candidate[] {
  const onTopic = passages.filter((passage) => relevance(passage) >= 0.5).sort((a, b) => relevance(b) - relevance(a));
  const mentions = [...groupBy(onTopic, ({ voice }) => voice).values()].map(([passage]) => ({
    passage,
    at: 0,
    length: passage.words.length,
  }));
  if (mentions.length < quorum) return [];
  const text = mentions.filter(({ passage }) => denies(passage)).length * 2 > mentions.length ? 'no' : 'yes';
  return [{ text, keys: [], mentions, features: {} }];
}

export function denies({ words }: Passage): boolean {
  return words.some(({ key }) => NEGATION.test(key));
}
