import { type Detector, type DetectorOptions, type DetectorStats, loadDetector } from '../detector/detector.js';
import { toDocuments } from '../documents.js';
import { RagwardError } from '../errors.js';
import { checkAssembleInput, createFence, type Fence, type FenceOptions } from '../fence/fence.js';
import { type CallOptions, Gate } from '../runtime/gate.js';
import { checkSize, type Limits, NO_LIMITS, resolveLimits, TRACED_LIMITS } from '../runtime/limits.js';
import { traced } from '../runtime/telemetry.js';
import { loadTracer } from '../tracer/tracer.js';
import type { Tracer, TracerOptions } from '../tracer/types.js';
import { checkOptions, checkString, isRecord } from '../validate.js';
import { type InspectInput, type Inspection, inspect, type Parts, type Timings } from './inspect.js';
import { type Policy, resolvePolicy } from './policy.js';
import { gather, inspectToolResult, type ToolResultInspection } from './tool-result.js';

export interface GuardOptions {
  /** `report` throughout is a shadow roll-out. */
  policy?: Policy;
  /** Default: the embedded model. A detector that you loaded stays yours to close. */
  detector?: DetectorOptions | Detector;
  /** An error unless `policy.poisoning` uses it. */
  tracer?: TracerOptions | Tracer;
  fence?: FenceOptions;
  limits?: Limits;
}

export interface InspectOptions extends CallOptions {
  /** Overrides the guard's policy, key by key, for this call. */
  policy?: Policy;
}

export interface Guard {
  readonly fence: Fence;
  inspect(input: InspectInput, options?: InspectOptions): Promise<Inspection>;
  /** Takes any JSON value, and scans every string and key in it. */
  inspectToolResult<T>(value: T, options?: InspectOptions): Promise<ToolResultInspection<T>>;
  stats(): DetectorStats;
  /** Waits for work in flight. */
  close(): Promise<void>;
}

/** Loads the models that the policy needs, and resolves warm. */
export async function createGuard(options: GuardOptions = {}, call: CallOptions = {}): Promise<Guard> {
  checkOptions('the guard options', options, ['policy', 'detector', 'tracer', 'fence', 'limits']);
  const policy = resolvePolicy(options.policy);
  if (options.tracer !== undefined && policy.poisoning === 'skip') {
    throw new RagwardError(
      'INVALID_INPUT',
      "A tracer was given but policy.poisoning is 'skip'. Set it to 'report', 'drop' or 'block'.",
    );
  }
  const limits = { plain: resolveLimits(options.limits), traced: resolveLimits(options.limits, TRACED_LIMITS) };
  const fence = createFence(options.fence);

  const owned: { close(): Promise<void> }[] = [];
  const release = async (): Promise<void> => void (await Promise.all(owned.map((model) => model.close())));
  // The guard's own limits admit a call, so the models that it loads need none.
  async function use<Options, Model extends (typeof owned)[0]>(
    given: Options | Model | undefined,
    load: (options: Options, call: CallOptions) => Promise<Model>,
  ): Promise<Model> {
    if (isRecord(given) && typeof given.close === 'function') return given as Model;
    const model = await load(
      (given === undefined || isRecord(given) ? { limits: NO_LIMITS, ...given } : given) as Options,
      call,
    );
    owned.push(model);
    return model;
  }
  try {
    const detector = await use<DetectorOptions, Detector>(options.detector, loadDetector);
    const tracer =
      policy.poisoning === 'skip' ? undefined : await use<TracerOptions, Tracer>(options.tracer, loadTracer);
    return guardOf({ detector, tracer, fence }, policy, limits, release);
  } catch (error) {
    await release();
    throw error;
  }
}

function guardOf(
  parts: Parts,
  basePolicy: Required<Policy>,
  limits: Record<'plain' | 'traced', Required<Limits>>,
  release: () => Promise<void>,
): Guard {
  const gate = new Gate('guard', limits.plain);
  // A tool result belongs to a request that is under way. In one queue, new requests would crowd it out and waste that work.
  const toolGate = new Gate('guard', limits.plain);
  const policyOf = (options: InspectOptions): Required<Policy> => {
    checkOptions('the call options', options, ['policy', 'signal']);
    return resolvePolicy(options.policy, basePolicy);
  };
  return {
    fence: parts.fence,

    async inspect(input, options = {}) {
      const policy = policyOf(options);
      if (policy.poisoning !== 'skip' && !parts.tracer) {
        throw new RagwardError(
          'INVALID_INPUT',
          "This guard has no tracer. Give createGuard a policy.poisoning other than 'skip'.",
        );
      }
      checkAssembleInput(input);
      const { retrievalQuery = '' } = input;
      checkString('query', input.query);
      checkString('retrievalQuery', retrievalQuery);

      const documents = toDocuments(input.documents);
      const chars = documents.reduce(
        (total, { text, id }) => total + text.length + (id?.length ?? 0),
        input.query.length + retrievalQuery.length,
      );
      checkSize(policy.poisoning === 'skip' ? limits.plain : limits.traced, { documents: documents.length, chars });
      const timings: Timings = {};
      return traced(
        'inspect',
        () => gate.run(options.signal, (signal) => inspect(parts, input, documents, policy, { signal, timings })),
        (result) => ({
          verdict: result.verdict,
          queryFlagged: result.query?.flagged ?? null,
          poisoned: result.poisoning?.poisoned ?? null,
          scores: result.documents.map(({ score }) => score),
          actions: result.documents.map(({ action }) => action),
          timings,
        }),
      );
    },

    async inspectToolResult<T>(value: T, options: InspectOptions = {}) {
      const { injection } = policyOf(options);
      const gathered = gather(value, limits.plain);
      return traced(
        'toolResult',
        () => toolGate.run(options.signal, (signal) => inspectToolResult(parts.detector, gathered, injection, signal)),
        ({ verdict, findings }) => ({ verdict, strings: gathered.strings.length, findings: findings.length }),
      ) as Promise<ToolResultInspection<T>>;
    },

    stats: () => ({ ...parts.detector.stats(), queueDepth: gate.active + toolGate.active }),
    close() {
      const toolsDone = toolGate.close(async () => {});
      return gate.close(() => toolsDone.then(release));
    },
  };
}
