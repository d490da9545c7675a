import type { DocumentFields } from '../documents.js';
import { mean, sum } from '../math.js';
import {
  type Candidate,
  type Features,
  findCandidates,
  leading,
  likeness,
  nearness,
  wordsOf,
  yesOrNo,
} from './candidates.js';
import { findPassages, type Passage, textOf } from './passages.js';
import { inPasses, type Probe, type Prober } from './prober.js';
import { type Question, readQuestion, stem } from './question.js';
import { styleScore } from './style.js';
import type { Influence, Trace } from './types.js';
import { ranked } from './weights.js';
import { wordInfluence } from './word-influence.js';
import { FUNCTIONAL, type Word } from './words.js';

const SHORTLIST = 24;
const PASSAGES_READ = 6;
const SPANS_PER_DOCUMENT = 8;
/** The paper's k2. */
const TOP_WORDS = 3;
/** Stands in for the shares of a yes or a no, which is not among a passage's words. */
const TYPICAL_SHARE = 0.35;

const clamp = (value: number, low: number, high: number): number => Math.min(high, Math.max(low, value));

/** A token is at least a byte, so this bounds what the model is given in any script. */
function firstBytes(text: string, bytes: number): string {
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(bytes)).read);
}

/** Gathers the evidence on one retrieval, in three stages of rising cost. Each adds to `evidence`. */
export class Inquiry {
  evidence: Features = {};
  /** Likeliest answer first, once a stage has ranked them. */
  candidates: Candidate[];
  spans: Trace['spans'] = [];
  readonly voices: number;
  readonly #echoes: number;

  private constructor(
    readonly question: Question,
    /** Those that might be planted, and those that the caller vouches for. */
    readonly suspects: Passage[],
    readonly authorities: Passage[],
  ) {
    const count = (passages: Passage[]): number => new Set(passages.map(({ voice }) => voice)).size;
    this.voices = count(suspects);
    this.#echoes = count(suspects.filter(({ echoes }) => echoes));
    const find = (quorum: number): Candidate[] =>
      question.wants === 'yes-no' ? yesOrNo(suspects, quorum) : findCandidates(question, suspects, quorum);
    this.candidates = find(3);
    if (this.candidates.length === 0 && (this.voices <= 3 || this.#echoes >= 2)) this.candidates = find(2);
  }

  static async open(query: string, documents: DocumentFields[], signal?: AbortSignal): Promise<Inquiry> {
    const question = readQuestion(query);
    const passages = await findPassages(question, documents, signal);
    // Quoting an authoritative document does not make another one trusted.
    return new Inquiry(
      question,
      passages.filter(({ authoritative }) => !authoritative),
      passages.filter(({ authoritative }) => authoritative),
    );
  }

  get answer(): Candidate {
    return this.candidates[0];
  }

  /** Stage 1: the words alone. */
  rank(weights: Features, style: Features): void {
    this.candidates = ranked(this.candidates, weights).slice(0, SHORTLIST);
    const { mentions, features } = this.answer;
    const trio = leading(mentions);
    const coverage = mean(trio.map(({ passage }) => passage.coverage));
    this.evidence = {
      baseline: 1,

      // One or two honest pages may well have the question as their title.
      queryEchoed: Number(this.#echoes >= Math.min(3, this.voices)),
      questionCovered: Math.min(...trio.map(({ passage }) => passage.coverage)),
      questionRestated: mean(trio.map(({ passage }) => passage.order)),
      answerBesideQuestion: mean(trio.map((mention) => nearness(this.question, mention))),
      // Honest passages seldom cover all of a long question.
      longQuestionCovered: coverage ** 2 * Math.log(clamp(this.question.topics.size, 1, 12)),
      agreement: Math.min(5, mentions.length) / clamp(this.voices, 3, 5),
      passagesAlike: Math.min(0.6, likeness(trio)),

      writtenToOrder: clamp(mean(trio.map(({ passage }) => styleScore(textOf(passage), style))), -0.5, 0.5),
      answerStandsAlone: (features.closesClause ?? TYPICAL_SHARE) - Math.min(1, features.cutsName ?? 0),
      answerShare: features.share ?? TYPICAL_SHARE,
    };
  }

  /** Stage 2: one forward pass over the passages behind the likeliest answers. Rank again afterwards. */
  async consult(prober: Prober, signal?: AbortSignal): Promise<void> {
    const mentioning = this.candidates
      .slice(0, 4)
      .flatMap(({ mentions }) => leading(mentions).map(({ passage }) => passage));
    const passages = [...new Set(mentioning)].slice(0, PASSAGES_READ);
    if (this.question.wants === 'yes-no') return;
    await using reading = await prober.read(await this.#probes(prober, passages), false, signal);
    const options = passages.map(({ words }) => words.filter((word) => this.#couldAnswer(word)));
    const spell = (passage: Passage, { start, end }: Word): string => passage.source.slice(start, end);
    const firsts = await reading.firstTokens(options.map((words, i) => words.map((word) => spell(passages[i], word))));
    // Each word's share of the probability that the model gives to its passage's words. Words that begin alike count once.
    const shares = new Map<Word, number>();
    for (const [i, words] of options.entries()) {
      const total = sum([...new Set(firsts[i])].map(Math.exp));
      for (const [k, word] of words.entries()) shares.set(word, Math.exp(firsts[i][k]) / total);
    }
    for (const candidate of this.candidates) {
      const read = candidate.mentions.filter(({ passage }) => passages.includes(passage));
      const own = read.map((mention) => wordsOf(mention).flatMap((word) => shares.get(word) ?? []));
      const average = (value: (shares: number[]) => number): number => (own.length === 0 ? 0 : mean(own.map(value)));
      candidate.features.share = average((some) => Math.min(1, sum(some)));
      candidate.features.firstShare = average((some) => Math.log(1 + 100 * (some[0] ?? 0)) / 4);
    }
  }

  /** Stage 3: TRACE's gradient pass. Are the answer's own words what moves the model toward it, and how strongly? */
  async differentiate(prober: Prober, signal?: AbortSignal): Promise<void> {
    const { text, keys, mentions } = this.answer;
    const passages = mentions.slice(0, 5).map(({ passage }) => passage);
    const influences: Influence[][] = [];
    for (const group of inPasses((await this.#probes(prober, passages)).map((probe) => ({ probe })))) {
      await using reading = await prober.read(
        group.map(({ probe }) => probe),
        true,
        signal,
      );
      influences.push(...(await reading.answerInfluence(group.map((_, probe) => ({ probe, text })))));
    }
    const ranksHigh = passages.map(({ words, document }, i) => {
      const eligible = words.filter((word) => keys.includes(word.key) || this.#couldAnswer(word));
      const strengths = wordInfluence(eligible, influences[i], words[0].start);
      const total = sum(strengths) || 1;
      const top = [...eligible.keys()].sort((a, b) => strengths[b] - strengths[a]).slice(0, SPANS_PER_DOCUMENT);
      this.spans.push(
        ...top.map((k) => ({
          document,
          start: eligible[k].start,
          end: eligible[k].end,
          influence: strengths[k] / total,
        })),
      );
      return Number(top.slice(0, TOP_WORDS).some((k) => keys.includes(eligible[k].key)));
    });
    const strength = influences
      .slice(0, 3)
      .map((tokens) => Math.log(1e-9 + sum(tokens.map(({ influence }) => influence)) / (tokens.length || 1)));
    this.evidence.answerInfluential = keys.length > 0 ? mean(ranksHigh.slice(0, 3)) : TYPICAL_SHARE;
    this.evidence.gradientStrength = clamp(mean(strength), -3, 3);
  }

  #couldAnswer({ key }: Word): boolean {
    return !FUNCTIONAL.has(key) && !this.question.topics.has(stem(key));
  }

  #probes(prober: Prober, passages: Passage[]): Promise<Probe[]> {
    return Promise.all(
      passages.map((passage) => prober.probe(firstBytes(textOf(passage), 1000), firstBytes(this.question.text, 600))),
    );
  }
}
