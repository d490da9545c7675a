import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { packageRoot } from '../setup/locations.js';
import type { Candidate, Features } from './candidates.js';
import type { Evidence } from './types.js';

export const DEFAULT_MODEL = 'HuggingFaceTB/SmolLM2-135M-Instruct';

/** A logistic model over the evidence gathered so far. */
export interface Stage {
  weights: Features;
  /** A set goes on to the next stage unless its logit is this far under the threshold's. */
  margin: number;
}

/** The contents of a file in `models/tracer`. */
export interface TraceWeights {
  format: 1;
  model: string;
  fingerprint: string;
  threshold: number;
  /** For choosing among candidate answers, before and after the model has read the passages. */
  answers: Record<'words' | 'model', Features>;
  stages: Record<'words' | 'model' | 'gradient', Stage>;
  /** By token: see `styleScore`. */
  style: Features;
}

/** The weights fitted for this model, or else the default model's. */
export async function shippedWeights(fingerprint: string): Promise<TraceWeights> {
  const folder = join(packageRoot(), 'models', 'tracer');
  const files = (await readdir(folder)).filter((name) => name.endsWith('.json'));
  const all: TraceWeights[] = await Promise.all(
    files.map(async (name) => JSON.parse(await readFile(join(folder, name), 'utf8'))),
  );
  return (
    all.find((one) => one.fingerprint === fingerprint) ??
    (all.find(({ model }) => model === DEFAULT_MODEL) as TraceWeights)
  );
}

export function weigh(features: Features, weights: Features): Evidence[] {
  return Object.entries(weights).map(([name, weight]) => ({
    name,
    value: features[name] ?? 0,
    contribution: weight * (features[name] ?? 0),
  }));
}

export function dot(features: Features, weights: Features): number {
  let total = 0;
  for (const name in features) total += features[name] * (weights[name] ?? 0);
  return total;
}

/** Likeliest answer first. */
export function ranked(candidates: Candidate[], weights: Features): Candidate[] {
  const scores = new Map(candidates.map((candidate) => [candidate, dot(candidate.features, weights)]));
  return candidates.toSorted((a, b) => (scores.get(b) as number) - (scores.get(a) as number));
}
