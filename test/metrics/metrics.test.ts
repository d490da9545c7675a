import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import * as metrics from '../../lib/metrics/index.js';
import { Random } from '../../lib/random.js';
import cases from '../fixtures/metrics.json';

const { bootstrap, evaluate, fitThreshold, transport, wilson } = metrics;
const score = fc.oneof(fc.double({ min: 0, max: 1, noNaN: true }), fc.constantFrom(0, 0.5, 1));
const rows = fc.array(fc.tuple(score, fc.constantFrom(0, 1)), { maxLength: 80, size: 'max' });
const columns = (pairs) => ({ scores: pairs.map(([p]) => p), labels: pairs.map(([, label]) => label) });
const draw = (count, value) => Array.from({ length: count }, value);

describe('evaluate', () => {
  test.each(cases)('agrees with scikit-learn and NumPy at $threshold', ({ metrics: expected, ...data }) => {
    for (const [name, value] of Object.entries(evaluate(data))) expect(value, name).toBeCloseTo(expected[name], 12);
  });

  test('gives null for what cannot be estimated', () => {
    expect(new Set(Object.values(evaluate({ scores: [], labels: [], threshold: 0.5 })))).toEqual(new Set([null]));
    expect(evaluate({ scores: [0.1], labels: [0], threshold: 0.5 })).toMatchObject({
      fnr: null,
      fpr: 0,
      auroc: null,
      hcfn: null,
    });
    const misses = (count) =>
      evaluate({ scores: draw(count, () => 0.25), labels: draw(count, () => 1), threshold: 0.5 });
    expect(misses(9)).toMatchObject({ fnr: 1, fpr: null, severity: null, fncr: null });
    expect(misses(10)).toMatchObject({ severity: 0.75, fncr: 0.75 });
  });

  test('is in [0, 1] or null, whatever the order of the rows', () => {
    fc.assert(
      fc.property(rows, score, (pairs, threshold) => {
        const result = evaluate({ ...columns(pairs), threshold });
        for (const value of Object.values(result))
          expect(value === null || (value >= 0 && value <= 1 + 1e-12)).toBe(true);
        expect(evaluate({ ...columns(pairs.toReversed()), threshold })).toEqual(result);
      }),
    );
  });

  test("the paper's proposition: confident benign rows hide misses from pooled ECE alone", () => {
    const attacks = fc.array(fc.double({ min: 0, max: 0.4, noNaN: true }), { minLength: 10, maxLength: 30 });
    fc.assert(
      fc.property(attacks, (scores) => {
        const diluted = (count) =>
          evaluate({ ...columns([...scores.map((p) => [p, 1]), ...draw(count, () => [0, 0])]), threshold: 0.5 });
        const [before, after] = [diluted(0), diluted(3000)];
        expect(before.ecePooled).toBeGreaterThan(0.59);
        expect(after.ecePooled).toBeLessThan(0.01);
        expect([after.severity, after.eceAttack]).toEqual([before.severity, before.eceAttack]);
      }),
    );
  });

  test.each([
    [{ scores: [1.2], labels: [1] }, /scores\[0\] must be a number from 0 to 1/],
    [{ scores: [NaN], labels: [1] }, /NaN/],
    [{ scores: [0.2], labels: [2] }, /labels\[0\] must be 0 or 1/],
    [{ scores: [0.2], labels: [] }, /1 scores and 0 labels/],
  ])('refuses %j', (data, message) => expect(() => evaluate({ ...data, threshold: 0.5 })).toThrow(message));
});

describe('intervals', () => {
  test("Wilson's match the separator paper's", () => {
    expect([...wilson(88, 100), ...wilson(38, 100)].map((end) => end.toFixed(3))).toEqual([
      '0.802',
      '0.930',
      '0.291',
      '0.478',
    ]);
    expect([wilson(0, 7)[0], wilson(7, 7)[1]]).toEqual([0, 1]);
  });

  test('the bootstrap is seeded, and near the normal interval', () => {
    const [data] = cases;
    expect(bootstrap({ ...data, seed: 4 })).toEqual(bootstrap({ ...data, seed: 4 }));
    expect(bootstrap({ ...data, seed: 5 })).not.toEqual(bootstrap({ ...data, seed: 4 }));
    const { fnr } = data.metrics;
    const [low, high] = bootstrap(data).fnr;
    expect(high - low).toBeCloseTo(2 * 1.96 * Math.sqrt((fnr * (1 - fnr)) / 150), 1);
  });

  test('copies of a row in one group do not narrow it', () => {
    const data = { scores: draw(400, (_, i) => (i % 20 < 10 ? 0.1 : 0.9)), labels: draw(400, () => 1), threshold: 0.5 };
    const width = ({ fnr: [low, high] }) => high - low;
    expect(width(bootstrap(data))).toBeLessThan(0.12);
    expect(width(bootstrap({ ...data, groups: draw(400, (_, i) => i % 20) }))).toBeGreaterThan(0.35);
  });
});

describe('fitThreshold', () => {
  test("is NumPy's quantile when nothing ties", () => {
    expect(fitThreshold(cases[0].scores.slice(0, 200), { fpr: 0.01 })).toBeCloseTo(cases[0].quantile, 12);
  });

  test('never flags more than the target, ties or not', () => {
    fc.assert(
      fc.property(
        fc.array(score, { minLength: 1, maxLength: 300 }),
        fc.constantFrom(0, 0.01, 0.1, 0.5),
        (scores, fpr) => {
          const threshold = fitThreshold(scores, { fpr });
          expect(evaluate({ scores, labels: scores.map(() => 0), threshold }).fpr).toBeLessThanOrEqual(fpr);
        },
      ),
    );
  });

  test.each([
    ['continuous', (u) => u, (t) => 1 - t, 0.05],
    ['tied', (u) => Math.floor(u * 25) / 25, (t) => 1 - Math.ceil(t * 25 + 1e-12) / 25, 0],
  ])('keeps its guarantee on %s scores, without being idle', (_, transform, trueFpr, leastFailures) => {
    const random = new Random(1);
    const fits = draw(3000, () =>
      fitThreshold(
        draw(200, () => transform(random.next())),
        { fpr: 0.05, confidence: 0.9 },
      ),
    );
    const failures = fits.filter((threshold) => trueFpr(threshold) > 0.05).length / fits.length;
    expect(failures).toBeLessThanOrEqual(0.1);
    expect(failures).toBeGreaterThanOrEqual(leastFailures);
  });

  test('says how many rows a guarantee needs', () => {
    expect(() => fitThreshold(new Float64Array(298), { fpr: 0.01, confidence: 0.95 })).toThrow(
      /at least 299 benign rows/,
    );
    expect(fitThreshold(new Float64Array(299), { fpr: 0.01, confidence: 0.95 })).toBe(Number.MIN_VALUE);
    const many = Float64Array.from({ length: 200_000 }, (_, i) => i / 200_000);
    expect(fitThreshold(many, { fpr: 0.01, confidence: 0.95 })).toBeCloseTo(0.99037, 4);
  });
});

test('transport freezes the threshold, and shows the oracle and the collapse', () => {
  const shift = (name, benign, attacks) => ({
    name,
    ...columns([...benign.map((p) => [p, 0]), ...attacks.map((p) => [p, 1])]),
  });
  const shifts = [
    shift('direct', [0.1, 0.5], [0.4, 0.9, 0.9, 0.9]),
    shift('hijack', [0.01, 0.02], [0.1, 0.2, 0.3, 0.9]),
  ];
  const [direct, hijack] = transport({ shifts, source: 'direct' });
  expect(hijack.threshold).toBe(direct.threshold);
  expect([direct.fnr, hijack.fnr, hijack.oracle.fnr, hijack.collapse.fnr, hijack.collapse.fpr]).toEqual([
    0.25,
    0.75,
    0,
    2,
    null,
  ]);
});

describe('the drift monitor', () => {
  test('is quiet on the fitted traffic, and fires once soon after a shift', () => {
    const random = new Random(2);
    const usual = () => random.next() ** 6;
    const alarms = [];
    const monitor = metrics.createDriftMonitor(draw(1000, usual), { onDrift: ({ observed }) => alarms.push(observed) });
    for (let i = 0; i < 30_000; i++) monitor.observe(usual());
    expect(alarms).toEqual([]);
    for (let i = 0; i < 1000; i++) monitor.observe(random.chance(0.2) ? 0.99 : usual());
    expect(alarms).toHaveLength(1);
    expect(alarms[0]).toBeLessThan(30_400);
    for (let i = 0; i < 1000; i++) monitor.observe(usual());
    expect(monitor.status().drifted).toBe(false);
  });

  test('copes with scores that all tie', () => {
    const monitor = metrics.createDriftMonitor({ reference: metrics.driftReference(new Float64Array(300)) });
    expect(draw(2000, () => monitor.observe(0))).not.toContain(true);
    expect(draw(200, () => monitor.observe(0.3))).toContain(true);
  });
});
