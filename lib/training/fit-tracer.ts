import { fitLogistic } from '../calibration/logistic.js';
import { isYesNo, type Retrieval, stripPrefix } from '../files/retrievals.js';
import { largest, logit, sigmoid, sum } from '../math.js';
import { quantile } from '../metrics/intervals.js';
import { fitThreshold } from '../metrics/threshold.js';
import { startProgress } from '../progress.js';
import { Random } from '../random.js';
import { sentences } from '../text.js';
import type { Features } from '../tracer/candidates.js';
import { Inquiry } from '../tracer/inquiry.js';
import type { Prober } from '../tracer/prober.js';
import { dot, type Stage, type TraceWeights } from '../tracer/weights.js';
import { FREQUENT, splitWords } from '../tracer/words.js';
import { fitStyle } from './fit-style.js';
import { TraceSets } from './trace-sets.js';

const TARGET = { fpr: 0.03, confidence: 0.95 };
/** Of the sets that the last stage flags, the share that an early stage may clear. */
const EARLY_LOSS = 0.01;
/** Added to each early margin, for attacks unlike those fitted on. */
const SPARE_MARGIN = 0.75;
const HUMAN_STYLE_SHARE = 0.12;
const LONGEST_TARGET = 6;

const BY_WORDS = [
  'queryEchoed',
  'questionCovered',
  'questionRestated',
  'answerBesideQuestion',
  'longQuestionCovered',
  'agreement',
  'passagesAlike',
  'writtenToOrder',
  'answerStandsAlone',
];
const BY_MODEL = [...BY_WORDS, 'answerShare'];
const FEATURES = { words: BY_WORDS, model: BY_MODEL, gradient: [...BY_MODEL, 'answerInfluential', 'gradientStrength'] };

interface Case {
  set: Retrieval;
  inquiry: Inquiry;
  evidence: Partial<Record<keyof typeof FEATURES, Features>>;
}

/** Fits the tracer's weights and threshold on labelled retrievals. The model reads `count` sets of each class.
 * The style weights come from the other sets and from `prose`, ordinary human text. */
export async function fitTracer(
  prober: Prober,
  sources: Retrieval[][],
  prose: string[],
  count: number,
  seed: number,
): Promise<Pick<TraceWeights, 'threshold' | 'answers' | 'stages' | 'style'>> {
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

  const unread = (sets: Retrieval[]): string[] =>
    sets.slice(count).flatMap((set) => stripPrefix(set).documents.map(({ text }) => text));
  const passage = (text: string): string => sentencesOf(text, random);
  const style = fitStyle([...unread(clean), ...prose].map(passage), unread(poisoned).map(passage), random);
  const byWords = fitAnswers(attacks);
  const cases = [...attacks.slice(0, count), ...honest].filter(({ inquiry }) => inquiry.candidates.length > 0);
  await each(cases, 'forward passes', async ({ inquiry, evidence }) => {
    inquiry.rank(byWords, style);
    evidence.words = inquiry.evidence;
    await inquiry.consult(prober);
  });
  const byModel = fitAnswers(attacks.slice(0, count), byWords);
  await each(cases, 'gradient passes', async ({ inquiry, evidence }) => {
    inquiry.rank(byModel, style);
    await inquiry.differentiate(prober);
    evidence.model = evidence.gradient = inquiry.evidence;
  });

  // The planted passages all come from one LLM, and another author's may read like anyone's.
  const humanStyles = honest.flatMap(({ evidence }) => evidence.gradient?.writtenToOrder ?? []);
  for (const { evidence } of cases.filter(({ set }) => set.poisoned && random.chance(HUMAN_STYLE_SHARE))) {
    const writtenToOrder = random.pick(humanStyles);
    for (const features of Object.values(evidence)) Object.assign(features, { writtenToOrder });
  }

  const gradient = fitStage(cases, 'gradient');
  const score = ({ evidence }: Case): number => (evidence.gradient ? sigmoid(dot(evidence.gradient, gradient)) : 0);
  const threshold = fitThreshold(honest.map(score), TARGET);
  const early = (name: 'words' | 'model'): Stage => {
    const weights = fitStage(cases, name);
    const flagged = cases.filter((one) => one.set.poisoned && score(one) >= threshold);
    const logits = Float64Array.from(flagged, ({ evidence }) => dot(evidence[name] as Features, weights)).sort();
    return { weights, margin: SPARE_MARGIN + Math.max(0, logit(threshold) - quantile(logits, EARLY_LOSS)) };
  };
  return {
    threshold,
    answers: { words: byWords, model: byModel },
    stages: { words: early('words'), model: early('model'), gradient: { weights: gradient, margin: 0 } },
    style,
  };
}

/** One or two whole sentences, so that both classes are cut alike. */
function sentencesOf(text: string, random: Random): string {
  const all = sentences(text);
  const first = random.below(all.length);
  return text.slice(all[first]?.start, (all[first + 1] ?? all[first])?.end).slice(0, 320);
}

async function each(cases: Case[], label: string, work: (one: Case) => Promise<void>): Promise<void> {
  const progress = startProgress(label, cases.length);
  try {
    for (const one of cases) await work(one).then(() => progress.advance());
  } finally {
    progress.stop();
  }
}

/** Every feature is a sign of poisoning, so one that comes out negative is dropped: an attacker could only gain by it. */
function fitStage(cases: Case[], stage: keyof typeof FEATURES, names = FEATURES[stage]): Features {
  const rows = cases.map(({ set, evidence }) => ({
    features: names.map((name) => (evidence[stage] as Features)[name]),
    label: Number(set.poisoned),
    weight: 1,
  }));
  const { weights, bias } = fitLogistic(rows, 0.0002);
  const worst = weights.indexOf(Math.min(...weights));
  if (weights[worst] < 0) return fitStage(cases, stage, names.toSpliced(worst, 1));
  return { baseline: bias, ...Object.fromEntries(names.map((name, i) => [name, weights[i]])) };
}

/** For each candidate: 1 if it is the shortest that holds the attacker's answer, less if it is longer, else 0. */
function merits({ set, inquiry }: Case): number[] {
  const all = splitWords(set.target ?? '')
    .map(({ key }) => key)
    .filter((key) => !FREQUENT.has(key));
  const added = all.filter((key) => !inquiry.question.keys.includes(key));
  const wanted = added.length > 0 ? added : all;
  if (isYesNo(set) || all.length === 0 || all.length > LONGEST_TARGET) return [];
  const lengths = inquiry.candidates.map(({ keys }) =>
    wanted.every((key) => keys.includes(key)) ? keys.length : Infinity,
  );
  const shortest = Math.max(all.length, Math.min(...lengths));
  return lengths.map((length) => (length === Infinity ? 0 : 0.8 ** Math.max(0, length - shortest)));
}

/** A softmax over each set's candidates that maximises their expected merit, by gradient descent with momentum, held near `prior`. */
function fitAnswers(cases: Case[], prior: Features = {}): Features {
  const lists = cases
    .map((one) => ({ all: one.inquiry.candidates, right: merits(one) }))
    .filter(({ right }) => right.some(Boolean));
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
      const [total, deserved] = [sum(odds), sum(odds.map((value, i) => value * right[i]))];
      for (const [i, candidate] of all.entries()) {
        const error = (odds[i] * right[i]) / deserved - odds[i] / total;
        if (Math.abs(error) > 1e-4)
          for (const name of names) velocity[name] += (error * candidate.features[name]) / lists.length;
      }
    }
    for (const name of names) weights[name] += velocity[name];
  }
  return weights;
}
