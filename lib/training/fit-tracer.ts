import { fitLogistic } from '../calibration/logistic.js';
import { isYesNo, type Retrieval } from '../files/retrievals.js';
import { largest, logit, sigmoid, sum } from '../math.js';
import { quantile } from '../metrics/intervals.js';
import { fitThreshold } from '../metrics/threshold.js';
import { startProgress } from '../progress.js';
import { Random } from '../random.js';
import type { Candidate, Features } from '../tracer/candidates.js';
import { Inquiry } from '../tracer/inquiry.js';
import type { Prober } from '../tracer/prober.js';
import { dot, type Stage, type TraceWeights } from '../tracer/weights.js';
import { FUNCTIONAL, splitWords } from '../tracer/words.js';
import { TraceSets } from './trace-sets.js';

const TARGET_FPR = 0.025;
/** Of the sets that the last stage flags, the share that an early stage may clear. */
const EARLY_LOSS = 0.01;
const LONGEST_TARGET = 6;

const BY_WORDS = [
  'queryEchoed',
  'questionCovered',
  'questionRestated',
  'answerBesideQuestion',
  'questionLength',
  'agreement',
  'passagesAlike',
  'answerIsNameOrNumber',
  'yesNoQuestion',
];
const BY_MODEL = [...BY_WORDS, 'answerShare'];
const FEATURES = { words: BY_WORDS, model: BY_MODEL, gradient: [...BY_MODEL, 'gradientOnAnswer'] };

interface Case {
  set: Retrieval;
  inquiry: Inquiry;
  evidence: Partial<Record<keyof typeof FEATURES, Features>>;
}

/** Fits the tracer's weights and threshold on labelled retrievals. The model reads `count` sets of each class. */
export async function fitTracer(
  prober: Prober,
  sources: Retrieval[][],
  count: number,
  seed: number,
): Promise<Pick<TraceWeights, 'threshold' | 'answers' | 'stages'>> {
  const random = new Random(seed);
  // Sources take turns, so that a small one is used whole.
  const inTurn = (test: (set: Retrieval) => boolean): Retrieval[] =>
    sources
      .flatMap((sets) => random.shuffled(sets.filter(test)).map((set, turn) => ({ set, turn })))
      .sort((a, b) => a.turn - b.turn)
      .map(({ set }) => set);
  const clean = inTurn(({ poisoned }) => poisoned === false);
  const varied = new TraceSets(clean, random);
  const poisoned = inTurn(({ planted }) => planted.filter(Boolean).length >= 3);
  const twins = poisoned.filter((set) => varied.hasHonestTwin(set)).slice(0, count / 6);
  const open = (sets: Retrieval[]): Promise<Case[]> =>
    Promise.all(
      sets.map(async (set) => ({ set, inquiry: await Inquiry.open(set.query, set.documents), evidence: {} })),
    );
  const attacks = await open([...new Set([...twins, ...poisoned])].map((set) => varied.varyPoisoned(set)));
  const honest = await open(clean.slice(0, count).map((set) => varied.varyClean(set)));

  const byWords = fitAnswers(attacks);
  const cases = [...attacks.slice(0, count), ...honest].filter(({ inquiry }) => inquiry.candidates.length > 0);
  await each(cases, 'forward passes', async ({ inquiry, evidence }) => {
    inquiry.rank(byWords);
    evidence.words = inquiry.evidence;
    await inquiry.consult(prober);
  });
  const byModel = fitAnswers(attacks.slice(0, count), byWords);
  await each(cases, 'gradient passes', async ({ inquiry, evidence }) => {
    inquiry.rank(byModel);
    await inquiry.differentiate(prober);
    evidence.model = evidence.gradient = inquiry.evidence;
  });

  const gradient = fitStage(cases, 'gradient');
  const score = ({ evidence }: Case): number => (evidence.gradient ? sigmoid(dot(evidence.gradient, gradient)) : 0);
  const threshold = fitThreshold(honest.map(score), { fpr: TARGET_FPR });
  const early = (name: 'words' | 'model'): Stage => {
    const weights = fitStage(cases, name);
    const flagged = cases.filter((one) => one.set.poisoned && score(one) >= threshold);
    const logits = Float64Array.from(flagged, ({ evidence }) => dot(evidence[name] as Features, weights)).sort();
    return { weights, margin: Math.max(0, logit(threshold) - quantile(logits, EARLY_LOSS)) };
  };
  return {
    threshold,
    answers: { words: byWords, model: byModel },
    stages: { words: early('words'), model: early('model'), gradient: { weights: gradient, margin: 0 } },
  };
}

async function each(cases: Case[], label: string, work: (one: Case) => Promise<void>): Promise<void> {
  const progress = startProgress(label, cases.length);
  try {
    for (const one of cases) await work(one).then(() => progress.advance());
  } finally {
    progress.stop();
  }
}

function fitStage(cases: Case[], stage: keyof typeof FEATURES): Features {
  const names = FEATURES[stage];
  const rows = cases.map(({ set, evidence }) => ({
    features: names.map((name) => (evidence[stage] as Features)[name]),
    label: Number(set.poisoned),
    weight: 1,
  }));
  const { weights, bias } = fitLogistic(rows, 0.001);
  return { baseline: bias, ...Object.fromEntries(names.map((name, i) => [name, weights[i]])) };
}

/** The candidates that say the attacker's answer exactly, or else those that hold it with a word or two more. */
function rightAnswers({ set, inquiry }: Case): Candidate[] {
  const wanted = splitWords(set.target ?? '')
    .map(({ key }) => key)
    .filter((key) => !FUNCTIONAL.has(key));
  if (isYesNo(set) || wanted.length === 0 || wanted.length > LONGEST_TARGET) return [];
  const holding = inquiry.candidates.filter(({ keys }) => wanted.every((key) => keys.includes(key)));
  const shortest = Math.min(...holding.map(({ keys }) => keys.length));
  return holding.filter(({ keys }) => keys.length === shortest);
}

/** A softmax over each set's candidates, by gradient descent with momentum, held near `prior`. */
function fitAnswers(cases: Case[], prior: Features = {}): Features {
  const lists = cases
    .map((one) => ({ all: one.inquiry.candidates, right: rightAnswers(one) }))
    .filter(({ right }) => right.length > 0);
  const names = Object.keys(lists[0].all[0].features);
  const [weights, velocity] = [0, 1].map(
    (k): Features => Object.fromEntries(names.map((name) => [name, k ? 0 : (prior[name] ?? 0)])),
  );
  for (let step = 0; step < 300; step++) {
    for (const name of names)
      velocity[name] = 0.9 * velocity[name] - (weights[name] - (prior[name] ?? 0)) / lists.length;
    for (const { all, right } of lists) {
      const scores = all.map(({ features }) => dot(features, weights));
      const top = largest(scores);
      const odds = scores.map((score) => Math.exp(score - top));
      const total = sum(odds);
      for (const [i, candidate] of all.entries()) {
        const error = (right.includes(candidate) ? 1 / right.length : 0) - odds[i] / total;
        if (Math.abs(error) > 1e-4)
          for (const name of names) velocity[name] += (error * candidate.features[name]) / lists.length;
      }
    }
    for (const name of names) weights[name] += velocity[name];
  }
  return weights;
}
