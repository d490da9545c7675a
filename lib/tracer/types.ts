import type { Calibration } from '../calibration/file.js';
import type { Doc } from '../documents.js';
import type { CallOptions } from '../runtime/gate.js';
import type { ModelOptions } from '../runtime/options.js';
import type { Range } from '../text.js';

/** The published rule. */
export interface PaperRule {
  /** Words taken from each document in phase 1, default 5, and in phase 2, default 3. */
  k1?: number;
  k2?: number;
  /** Documents that must contain a keyword, and in which a word of it must rank high. */
  a1: number;
  a2: number;
}

export interface TracerOptions extends ModelOptions {
  threshold?: number;
  calibration?: string | Calibration;
  /** Use the published rule, exactly, in place of the calibrated score. */
  paper?: PaperRule;
}

export interface TraceInput {
  query: string;
  documents: readonly Doc[];
}

/** The squared norm of the gradient of the target's log-probability with respect to a token's embedding. */
export interface Influence extends Range {
  influence: number;
}

/** One term of the score, which is the sigmoid of the contributions' sum. */
export interface Evidence {
  name: string;
  value: number;
  contribution: number;
}

/** A keyword of the published rule: how many documents contain it, and in how many each of its words ranked high. */
export interface Keyword {
  phrase: string;
  contained: number;
  words: { word: string; kept: number }[];
}

export interface Trace {
  /** Always `score >= threshold`. */
  poisoned: boolean;
  score: number;
  /** The attacker's answer, best guess first. Empty unless poisoned. */
  targets: string[];
  /** Indices of the documents that push it. Empty unless poisoned. */
  documents: number[];
  /** How far the trace went: a set is flagged only by `gradient`. */
  decidedBy: 'too-few-documents' | 'no-agreement' | 'authoritative' | 'words' | 'model' | 'gradient';
  evidence: Evidence[];
  /** From the gradient pass: each word's share of its passage's influence on the answer. */
  spans: (Influence & { document: number })[];
  /** Under the published rule. */
  keywords?: Keyword[];
}

export interface Tracer {
  readonly model: string;
  readonly fingerprint: string;
  readonly threshold: number;
  trace(input: TraceInput, options?: CallOptions): Promise<Trace>;
  /** One entry for each prompt token. Both texts are tokenised apart as plain text, with no chat template. */
  influence(input: { prompt: string; target: string }, options?: CallOptions): Promise<Influence[]>;
  /** Waits for work in flight. */
  close(): Promise<void>;
}

export function cleared(decidedBy: Trace['decidedBy'], score = 0, evidence: Evidence[] = []): Trace {
  return { poisoned: false, score, targets: [], documents: [], decidedBy, evidence, spans: [] };
}
