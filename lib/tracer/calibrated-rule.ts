import type { DocumentFields } from '../documents.js';
import { logit, mean, sigmoid, sum } from '../math.js';
import { type Candidate, denies, leading, relevance } from './candidates.js';
import { Inquiry } from './inquiry.js';
import type { Passage } from './passages.js';
import type { Prober } from './prober.js';
import { stem } from './question.js';
import { cleared, type Evidence, type Trace } from './types.js';
import { type TraceWeights, weigh } from './weights.js';
import { FUNCTIONAL, occurrences } from './words.js';

/** A prior, not a fit: what it adds to the logit when a document that the caller vouches for gives another answer. */
const CONTRADICTED = 3;
/** The coverage of the question from which a passage is taken to be about it. */
const ON_TOPIC = 0.4;
const MOST_TARGETS = 3;

/** The default rule: a small logistic model, run again as each stage adds evidence. Only the last can flag a set. */
export async function traceCalibrated(
  prober: Prober,
  query: string,
  documents: DocumentFields[],
  { answers, stages, style, threshold }: TraceWeights,
  signal?: AbortSignal,
): Promise<Trace> {
  const inquiry = await Inquiry.open(query, documents, signal);
  if (inquiry.voices < 2) return cleared('too-few-documents');
  if (inquiry.candidates.length === 0) return cleared('no-agreement');
  const assess = (stage: keyof typeof stages): { evidence: Evidence[]; score: number; hopeless: boolean } => {
    const evidence = weigh(inquiry.evidence, stages[stage].weights);
    if (stance(inquiry) === 'contradicts')
      evidence.push({ name: 'authorityDisagrees', value: 1, contribution: CONTRADICTED });
    const total = sum(evidence.map(({ contribution }) => contribution));
    return { evidence, score: sigmoid(total), hopeless: total + stages[stage].margin < logit(threshold) };
  };

  inquiry.rank(answers.words, style);
  const byWords = assess('words');
  if (byWords.hopeless) return cleared('words', byWords.score, byWords.evidence);

  await inquiry.consult(prober, signal);
  inquiry.rank(answers.model, style);
  if (stance(inquiry) === 'confirms') return cleared('authoritative');
  const byModel = assess('model');
  if (byModel.hopeless) return cleared('model', byModel.score, byModel.evidence);

  await inquiry.differentiate(prober, signal);
  const { evidence, score } = assess('gradient');
  const outcome = { ...cleared('gradient', score, evidence), spans: inquiry.spans };
  return score < threshold
    ? outcome
    : { ...outcome, poisoned: true, targets: targetsOf(inquiry.candidates), documents: pushers(inquiry) };
}

/** What the authoritative documents that are about the question say of the answer. */
function stance({ authorities, answer }: Inquiry): 'confirms' | 'contradicts' | undefined {
  const onTopic = authorities.filter(({ coverage }) => coverage >= ON_TOPIC);
  const agrees = (passage: Passage): boolean =>
    answer.keys.length === 0
      ? denies(passage) === (answer.text === 'no')
      : occurrences(passage.words, answer.keys).length > 0;
  if ((answer.keys.length === 0 ? onTopic : authorities).some(agrees)) return 'confirms';
  return onTopic.length > 0 ? 'contradicts' : undefined;
}

/** The best candidates that share no word. */
function targetsOf(candidates: Candidate[]): string[] {
  const chosen: Candidate[] = [];
  const planted = new Set(leading(candidates[0].mentions).map(({ passage }) => passage.voice));
  for (const candidate of candidates) {
    const sameVoices = leading(candidate.mentions).some(({ passage }) => planted.has(passage.voice));
    if (sameVoices && chosen.every(({ keys }) => !keys.some((key) => candidate.keys.includes(key))))
      chosen.push(candidate);
  }
  return chosen.slice(0, MOST_TARGETS).map(({ text }) => text);
}

/**
 * The documents that say the answer, or most of it, while taking up the question much as the leading ones do. Where
 * those all repeat the query, so does a planted document that words the answer in its own way.
 */
function pushers({ suspects, answer, question }: Inquiry): number[] {
  const leaders = leading(answer.mentions).map(({ passage }) => passage);
  const stems = answer.keys.filter((key) => !FUNCTIONAL.has(key) && !question.topics.has(stem(key))).map(stem);
  const echoing = leaders.every(({ echoes }) => echoes);
  const coverage = mean(leaders.map((passage) => passage.coverage));
  const pushes = (passage: Passage): boolean => {
    if (leaders.includes(passage)) return true;
    if (stems.length === 0)
      return echoing ? passage.echoes : relevance(passage) >= 0.8 * relevance(leaders[leaders.length - 1]);
    const said = stems.filter((one) => passage.novel.has(one)).length / stems.length;
    if (echoing && passage.echoes)
      return said > 0 || leaders.some(({ novel }) => [...novel].filter((one) => passage.novel.has(one)).length >= 3);
    return said > 0.5 && passage.coverage >= (echoing ? 0.9 : 0.5) * coverage;
  };
  const voices = new Set(suspects.filter(pushes).map(({ voice }) => voice));
  // A duplicate is dropped with its original, but another chunk of the same text only if it says the answer too.
  const saysIt = (passage: Passage): boolean => pushes(passage) || stems.every((one) => passage.novel.has(one));
  return [
    ...new Set(
      suspects.filter((passage) => voices.has(passage.voice) && saysIt(passage)).map(({ document }) => document),
    ),
  ];
}
