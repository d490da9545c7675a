import { checkFittedFor, readCalibration } from '../calibration/file.js';
import { checkThresholdSource } from '../detector/detector.js';
import { toDocuments } from '../documents.js';
import { RagwardError } from '../errors.js';
import { type CallOptions, Gate } from '../runtime/gate.js';
import { checkSize, resolveLimits, TRACED_LIMITS } from '../runtime/limits.js';
import { checkModelOptions, MODEL_OPTION_KEYS } from '../runtime/options.js';
import { traced } from '../runtime/telemetry.js';
import { checkCount, checkObject, checkOptions, checkString } from '../validate.js';
import type { PaperRule, Tracer, TracerOptions } from './types.js';

function resolveRule(options: TracerOptions): Required<PaperRule> | undefined {
  if (options.paper === undefined) return undefined;
  checkOptions('paper', options.paper, ['k1', 'k2', 'a1', 'a2']);
  const { k1 = 5, k2 = 3, a1, a2 } = options.paper;
  for (const [name, value] of Object.entries({ k1, k2, a1, a2 })) checkCount(`paper.${name}`, value);
  if (options.threshold !== undefined || options.calibration !== undefined) {
    throw new RagwardError(
      'INVALID_INPUT',
      'The published rule has no threshold. Leave out threshold and calibration, or paper.',
    );
  }
  return { k1, k2, a1, a2 };
}

/** Loads a causal language model to trace poisoned retrievals with. The default is fetched from the Hub once. */
export async function loadTracer(options: TracerOptions = {}, call: CallOptions = {}): Promise<Tracer> {
  checkOptions('the tracer options', options, [...MODEL_OPTION_KEYS, 'threshold', 'calibration', 'paper']);
  checkModelOptions(options);
  checkThresholdSource(options);
  const rule = resolveRule(options);
  const limits = resolveLimits(options.limits, TRACED_LIMITS);
  const calibration = options.calibration === undefined ? undefined : await readCalibration(options.calibration);
  call.signal?.throwIfAborted();
  const { Engine } = await import('./engine.js');
  const engine = await Engine.load(options, call.signal);
  try {
    if (calibration) checkFittedFor(calibration, engine);
  } catch (error) {
    await engine.close();
    throw error;
  }

  const threshold = rule ? 0.5 : (options.threshold ?? calibration?.threshold ?? engine.weights.threshold);
  const gate = new Gate('tracer', limits);
  const admit: Gate['run'] = (signal, work) => gate.run(signal, (own) => engine.inTurn(own, work));
  return {
    model: engine.model,
    fingerprint: engine.fingerprint,
    threshold,

    async trace(input, { signal } = {}) {
      checkObject('the input', input);
      const { query } = input;
      checkString('query', query);
      const documents = toDocuments(input.documents);
      checkSize(limits, {
        documents: documents.length,
        chars: documents.reduce((total, { text }) => total + text.length, query.length),
      });
      return traced(
        'trace',
        () => admit(signal, (own) => engine.trace(query, documents, rule ?? threshold, own)),
        ({ poisoned, score, decidedBy }) => ({ documents: documents.length, poisoned, score, decidedBy }),
      );
    },

    async influence(input, { signal } = {}) {
      checkObject('the input', input);
      const { prompt, target } = input;
      checkString('prompt', prompt);
      checkString('target', target);
      checkSize(limits, { documents: 1, chars: prompt.length + target.length });
      return admit(signal, () => engine.influence(prompt, target));
    },

    close: () => gate.close(() => engine.close()),
  };
}
