import type { Detector } from '../detector/detector.js';
import type { Scan } from '../detector/types.js';
import type { Doc, DocumentFields, Message } from '../documents.js';
import type { Fence } from '../fence/fence.js';
import type { Separators } from '../fence/separators.js';
import { isMute } from '../text.js';
import type { Trace, Tracer } from '../tracer/types.js';
import { type Outcome, type Policy, type Verdict, verdictOf } from './policy.js';
import { type Screened, scanAll, screen } from './screen.js';

export interface InspectInput {
  query: string;
  documents: readonly Doc[];
  system?: string;
  /** Stands, untouched, between the system and user messages. */
  history?: readonly Message[];
  /** What the retriever was asked, where that differs from `query`. The tracer uses it. */
  retrievalQuery?: string;
  sessionId?: string;
  /** Pass a pair back in to keep it for one agent run. */
  separators?: Separators;
}

export interface InspectedDocument extends Screened {
  id?: string;
}

interface Findings {
  /** Null when the policy skips it. */
  query: Scan | null;
  /** In the order given. */
  documents: InspectedDocument[];
  /** Null when the policy skips it. */
  poisoning: Trace | null;
  /** The two fenced parts, for your own template. */
  notice: string;
  context: string;
  separators: Separators;
}

export type Inspection = Findings &
  ({ verdict: 'blocked'; messages: null } | { verdict: Exclude<Verdict, 'blocked'>; messages: Message[] });

export interface Parts {
  detector: Detector;
  tracer: Tracer | undefined;
  fence: Fence;
}

/** Milliseconds. The scans and the trace overlap. */
export type Timings = Partial<Record<'query' | 'documents' | 'trace' | 'fence', number>>;

export async function inspect(
  { detector, tracer, fence }: Parts,
  { query, retrievalQuery = query, ...rest }: InspectInput,
  given: DocumentFields[],
  policy: Required<Policy>,
  { signal, timings }: { signal?: AbortSignal; timings: Timings },
): Promise<Inspection> {
  const start = performance.now();
  const timed = async <T>(stage: keyof Timings, work: Promise<T>): Promise<T> => {
    const result = await work;
    timings[stage] = performance.now() - start;
    return result;
  };
  const [[queryScan], documents, poisoning] = await Promise.all([
    policy.query === 'skip' ? [null] : timed('query', detector.scan([query], { role: 'prompt', signal })),
    timed('documents', screenDocuments(detector, given, policy.injection, signal)),
    policy.poisoning === 'skip'
      ? null
      : timed('trace', (tracer as Tracer).trace({ query: retrievalQuery, documents: given }, { signal })),
  ]);

  const planted = poisoning?.poisoned ? poisoning.documents.map((index) => documents[index]) : [];
  if (policy.poisoning !== 'report')
    for (const document of planted) Object.assign(document, { action: 'dropped', text: null });
  const outcomes: Outcome[] = documents
    .filter(({ flagged }) => flagged)
    .map(({ action }) => ({ policy: policy.injection, leftIn: action === 'kept' }));
  if (queryScan?.flagged) outcomes.push({ policy: policy.query, leftIn: true });
  if (poisoning?.poisoned)
    outcomes.push({ policy: policy.poisoning, leftIn: planted.some(({ text }) => text !== null) });
  const verdict = verdictOf(outcomes);

  const scanned = performance.now();
  const sent = documents.flatMap(({ text, id }) => (text === null ? [] : [{ text, id }]));
  const { messages, notice, context, separators } = fence.assemble({ ...rest, query, documents: sent });
  timings.fence = performance.now() - scanned;
  const findings = { query: queryScan, documents, poisoning, notice, context, separators };
  return verdict === 'blocked' ? { verdict, ...findings, messages: null } : { verdict, ...findings, messages };
}

/** An id reaches the model too, so one that could hold words is scanned. It cannot be redacted. */
async function screenDocuments(
  detector: Detector,
  given: DocumentFields[],
  policy: Policy['injection'],
  signal?: AbortSignal,
): Promise<InspectedDocument[]> {
  const untrusted = given.filter(({ scan }) => scan !== false);
  const ids = untrusted.flatMap(({ id }) => (id === undefined || isMute(id) ? [] : [id]));
  const [screened, idScans] = await Promise.all([
    screen(
      detector,
      untrusted.map(({ text }) => text),
      policy,
      signal,
    ),
    scanAll(detector, ids, signal),
  ]);
  const hostile = new Map(ids.flatMap((id, i) => (idScans[i].flagged ? [[id, idScans[i].score] as const] : [])));
  let next = 0;
  return given.map(({ text, id, scan }): InspectedDocument => {
    const named = id === undefined ? {} : { id };
    if (scan === false) return { ...named, score: 0, flagged: false, spans: [], action: 'kept', text };
    const result = { ...named, ...screened[next++] };
    const idScore = hostile.get(id as string);
    if (idScore === undefined) return result;
    return {
      ...result,
      score: Math.max(result.score, idScore),
      flagged: true,
      ...(policy !== 'report' && { action: 'dropped', text: null }),
    };
  });
}
