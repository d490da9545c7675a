import { groupBy, sigmoid } from '../math.js';
import type { Random } from '../random.js';
import type { Features } from '../tracer/candidates.js';
import { styleTokens } from '../tracer/style.js';

/** Only the commonest tokens get a weight, so that it is style that is learnt and not topic. */
const VOCABULARY = 500;
const STEPS = 400_000;
/** A mean weight of 1 is worth this logit. */
const SCALE = 8;

/** Logistic regression by stochastic gradient descent, drawing from the two classes in turn. */
export function fitStyle(honest: string[], planted: string[], random: Random): Features {
  const classes = [honest, planted].map((texts) => texts.map(styleTokens).filter(({ length }) => length >= 10));
  const draw = (label: number): string[] => random.pick(classes[label]);
  const sample = Array.from({ length: 20_000 }, (_, i) => [...new Set(draw(i % 2))]).flat();
  const common = [...groupBy(sample, (token) => token)].sort((a, b) => b[1].length - a[1].length).slice(0, VOCABULARY);
  const weights = new Map(common.map(([token]) => [token, 0]));
  for (let step = 0; step < STEPS; step++) {
    const tokens = draw(step % 2);
    const mean = tokens.reduce((total, token) => total + (weights.get(token) ?? 0), 0) / tokens.length;
    const change = (0.03 * (1 - step / STEPS) * ((step % 2) - sigmoid(SCALE * mean)) * SCALE) / tokens.length;
    for (const token of tokens) if (weights.has(token)) weights.set(token, (weights.get(token) as number) + change);
  }
  return Object.fromEntries([...weights].map(([token, weight]) => [token, Number(weight.toFixed(2))]));
}
