import { sigmoid } from '../math.js';

export interface Observation {
  features: number[];
  label: number;
  weight: number;
}

export interface Logistic {
  weights: number[];
  bias: number;
}

const SWEEPS = 3000;

/** Ridge logistic regression, by a damped Newton step on one centred coefficient at a time. */
export function fitLogistic(observations: Observation[], ridge = 1e-3): Logistic {
  const total = observations.reduce((sum, { weight }) => sum + weight, 0);
  const average = (value: (row: Observation) => number): number =>
    observations.reduce((sum, row) => sum + row.weight * value(row), 0) / total;
  const centres = observations[0].features.map((_, j) => average(({ features }) => features[j]));
  const columns = [
    ...centres.map((centre, j) => observations.map(({ features }) => features[j] - centre)),
    observations.map(() => 1),
  ];
  const penalties = columns.map((column, j) =>
    j < centres.length ? (ridge * column.reduce((s, x) => s + x * x, 1e-9)) / column.length : 0,
  );
  const coefficients = columns.map(() => 0);
  const logits = new Float64Array(observations.length);
  for (let sweep = 0, moved = Infinity; sweep < SWEEPS && moved > 1e-6; sweep++) {
    moved = 0;
    for (const [j, column] of columns.entries()) {
      let [slope, curvature] = [penalties[j] * coefficients[j], penalties[j]];
      for (const [i, { label, weight }] of observations.entries()) {
        const p = sigmoid(logits[i]);
        slope += (weight / total) * (p - label) * column[i];
        curvature += (weight / total) * (p * (1 - p) + 0.01) * column[i] ** 2;
      }
      const step = -slope / curvature;
      coefficients[j] += step;
      for (let i = 0; i < logits.length; i++) logits[i] += step * column[i];
      moved = Math.max(moved, Math.abs(slope * step) ** 0.5);
    }
  }
  const weights = coefficients.slice(0, -1);
  return { weights, bias: coefficients[centres.length] - weights.reduce((sum, w, j) => sum + w * centres[j], 0) };
}
