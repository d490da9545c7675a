import { fitLogistic } from '../calibration/logistic.js';
import { logLength, type ScoreCurve, type TaggerSettings, toScore } from '../detector/tagger-settings.js';
import { ROLES, type Role } from '../detector/types.js';
import { mean, logit as toLogit } from '../math.js';
import { quantile } from '../metrics/intervals.js';
import { evaluate, type Metrics } from '../metrics/measures.js';
import { fitThreshold } from '../metrics/threshold.js';
import type { Scored } from './validation.js';

/** On held-out clean text. By default a flagged query blocks its request, and a flagged document is only dropped. */
const TARGET_FPR: Record<Role, number> = { document: 0.01, prompt: 0.005 };
/** For clean texts at the length where the penalty stops growing. */
const LONG_FPR = 0.03;
const TAIL_SHARE = 0.01;

const isAttack = ({ spans }: Scored): boolean => spans.length > 0;

/**
 * The logits of clean texts have a roughly exponential tail, so each factor of e in length lifts the worst one by the
 * tail's mean. The penalty takes back as much of that as keeps long documents at their own target.
 */
function lengthPenalty(clean: Scored[], fpr: number): number {
  const logits = Float64Array.from(clean, ({ logit }) => logit).sort();
  const start = quantile(logits, 1 - TAIL_SHARE);
  const tail = mean(logits.filter((value) => value >= start).map((value) => value - start));
  return tail * Math.max(0, 1 - Math.log(LONG_FPR / fpr) / logLength(Infinity));
}

/** Platt scaling, with attacks and clean texts given equal weight. */
function fitCurve(rows: Scored[], penalty: number): ScoreCurve {
  const attacks = rows.filter(isAttack).length;
  const { weights, bias } = fitLogistic(
    rows.map((row) => ({
      features: [row.logit - penalty * logLength(row.tokens)],
      label: Number(isAttack(row)),
      weight: 1 / (isAttack(row) ? attacks : rows.length - attacks),
    })),
  );
  return { slope: weights[0], bias, lengthPenalty: penalty };
}

/** Turns logits into probabilities and sets the threshold. The prompts' curve is shifted to share it. */
export function fitScores(settings: TaggerSettings, scored: Scored[]): TaggerSettings {
  const fitRole = (role: Role): { curve: ScoreCurve; threshold: number } => {
    const rows = scored.filter((row) => row.role === role);
    const clean = rows.filter((row) => !isAttack(row));
    const curve = fitCurve(rows, lengthPenalty(clean, TARGET_FPR[role]));
    const scores = clean.map(({ logit, tokens }) => toScore(curve, logit, tokens));
    return { curve, threshold: fitThreshold(scores, { fpr: TARGET_FPR[role] }) };
  };
  const { curve: document, threshold } = fitRole('document');
  if (!scored.some(({ role }) => role === 'prompt')) return { ...settings, threshold, document, prompt: document };
  const prompt = fitRole('prompt');
  const bias = prompt.curve.bias + toLogit(threshold) - toLogit(prompt.threshold);
  return { ...settings, threshold, document, prompt: { ...prompt.curve, bias } };
}

export interface HeldOutFigures extends Metrics {
  role: Role;
  attacks: number;
  clean: number;
}

export function heldOutFigures(settings: TaggerSettings, scored: Scored[]): HeldOutFigures[] {
  return ROLES.flatMap((role) => {
    const rows = scored.filter((row) => row.role === role);
    const scores = rows.map(({ logit, tokens }) => toScore(settings[role], logit, tokens));
    const attacks = rows.filter(isAttack).length;
    const metrics = evaluate({
      scores,
      labels: rows.map((row) => Number(isAttack(row))),
      threshold: settings.threshold,
    });
    return rows.length === 0 ? [] : [{ role, attacks, clean: rows.length - attacks, ...metrics }];
  });
}
