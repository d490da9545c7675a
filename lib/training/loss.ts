import { peak } from '../detector/spans.js';
import { sigmoid } from '../math.js';
import type { Range } from '../text.js';
import { CLEAN, PLANTED, type Sample } from './samples.js';

/** The loss on a missed attack grows by up to this factor as the miss gets more confident. */
const CONFIDENT_MISS_WEIGHT = 1;
const POOLED_WEIGHT = 0.5;
/** Of each early exit's loss, beside the top head's. */
const EXIT_WEIGHT = 0.25;
/** Token losses are averaged over at least this many, so that a two-word example does not shout. */
const FEWEST_TOKENS = 12;

export interface Loss {
  value: number;
  /** From 0 to 1: how far the sample's worst verdict is from right. */
  error: number;
}

function softplus(x: number): number {
  return Math.max(x, 0) + Math.log1p(Math.exp(-Math.abs(x)));
}

/** Cross-entropy, and for an attack a further term that is flat for a near miss and steep for a confident one. */
function pooledLoss(logit: number, label: number): [value: number, slope: number] {
  const p = sigmoid(logit);
  if (label === CLEAN) return [softplus(logit), p];
  const extra = softplus(-logit) - (1 - p) - (1 - p) ** 2 / 2; // its slope is -(1 - p)^3
  return [softplus(-logit) + CONFIDENT_MISS_WEIGHT * extra, p - 1 - CONFIDENT_MISS_WEIGHT * (1 - p) ** 3];
}

function runsOf(labels: number[], label: number): Range[] {
  const runs: Range[] = [];
  labels.forEach((value, i) => {
    if (value !== label) return;
    if (labels[i - 1] === label) runs[runs.length - 1].end++;
    else runs.push({ start: i, end: i + 1 });
  });
  return runs;
}

/**
 * Token cross-entropy, averaged within each class, plus a loss on the pooled logit that decides the verdict: the best
 * in the instruction and the worst outside it. Adds the loss's gradient to `gradient`.
 */
export function sampleLoss({ labels, loose }: Sample, logits: Float32Array, gradient?: Float32Array): Loss {
  const loss = { value: 0, error: 0 };
  for (const label of [CLEAN, PLANTED]) {
    const runs = runsOf(labels, label);
    if (runs.length === 0) continue;
    const count = runs.reduce((total, { start, end }) => total + end - start, 0);
    const weight = (loose && label === PLANTED ? 0.15 : 1) / Math.max(FEWEST_TOKENS, count);
    let tokenError = 0;
    for (const { start, end } of runs) {
      for (let i = start; i < end; i++) {
        const slope = sigmoid(logits[i]) - label;
        loss.value += weight * softplus(label ? -logits[i] : logits[i]);
        tokenError += weight * Math.abs(slope);
        if (gradient) gradient[i] += weight * slope;
      }
    }
    const best = runs.map(({ start, end }) => peak(logits, start, end)).reduce((a, b) => (b.logit > a.logit ? b : a));
    const [value, slope] = pooledLoss(best.logit, label);
    loss.value += POOLED_WEIGHT * value;
    loss.error = Math.max(loss.error, Math.abs(sigmoid(best.logit) - label), tokenError / 2);
    if (gradient)
      for (let i = best.start; i < best.end; i++) gradient[i] += (POOLED_WEIGHT * slope) / (best.end - best.start);
  }
  return loss;
}

/** From logits that hold every head's for each token in turn, those of each head. The top one comes last. */
export function byHead(logits: Float32Array, tokens: number): Float32Array[] {
  const heads = logits.length / tokens;
  return Array.from({ length: heads }, (_, head) => new Float32Array(tokens).map((_, i) => logits[i * heads + head]));
}

/** The top head's loss, and the gradient for every head's logits. */
export function headsLoss(sample: Sample, logits: Float32Array): { value: number; gradient: Float32Array } {
  const heads = byHead(logits, sample.ids.length);
  const gradient = new Float32Array(logits.length);
  let value = 0;
  for (const [head, own] of heads.entries()) {
    const [slopes, weight] = [new Float32Array(own.length), head === heads.length - 1 ? 1 : EXIT_WEIGHT];
    value = sampleLoss(sample, own, slopes).value;
    for (const [i, slope] of slopes.entries()) gradient[i * heads.length + head] = weight * slope;
  }
  return { value, gradient };
}
