import type { Placement } from '../../bindings/native.js';
import { type Calibration, checkFittedFor, readCalibration } from '../calibration/file.js';
import { invalid, RagwardError } from '../errors.js';
import { type CallOptions, Gate } from '../runtime/gate.js';
import { checkSize, type Limits, resolveLimits } from '../runtime/limits.js';
import { checkModelOptions, MODEL_OPTION_KEYS, type ModelOptions } from '../runtime/options.js';
import { traced } from '../runtime/telemetry.js';
import { checkChoice, checkCount, checkOptions, checkProbability, checkString } from '../validate.js';
import type { LoadedScorer } from './load.js';
import { ScanCache } from './scan-cache.js';
import { ROLES, type Role, type Scan } from './types.js';

export interface DetectorOptions extends ModelOptions {
  threshold?: number;
  /** From `ragward calibrate`. It sets the threshold of the role that it was fitted for; give two for both roles. */
  calibration?: string | Calibration | (string | Calibration)[];
  /** For another maker's classifier whose config does not say which label is the attack. */
  attackLabel?: string;
  /** Default: 10,000 entries. */
  cache?: false | { maxEntries: number };
}

export interface ScanOptions extends CallOptions {
  /** Default `document`. An instruction is normal in a prompt, and an injection in a document. */
  role?: Role;
}

export interface DetectorStats extends Placement {
  /** Calls in flight. */
  queueDepth: number;
  cacheHits: number;
  cacheMisses: number;
  cacheEntries: number;
}

export interface Detector {
  /** The id or folder that it was loaded from, or `embedded`. */
  readonly model: string;
  /** Of the weights. Calibration files and scan results carry it. */
  readonly fingerprint: string;
  /** For documents. */
  readonly threshold: number;
  readonly thresholds: Readonly<Record<Role, number>>;
  scan(texts: readonly string[], options?: ScanOptions): Promise<Scan[]>;
  stats(): DetectorStats;
  /** Waits for work in flight. */
  close(): Promise<void>;
}

const DEFAULT_CACHE = { maxEntries: 10_000 };

/** Loads the embedded detector, or a classifier from the Hub or a folder. It resolves warm. */
export async function loadDetector(options: DetectorOptions = {}, { signal }: CallOptions = {}): Promise<Detector> {
  checkOptions('the detector options', options, [
    ...MODEL_OPTION_KEYS,
    'threshold',
    'calibration',
    'attackLabel',
    'cache',
  ]);
  checkModelOptions(options);
  const { threshold, attackLabel, cache = DEFAULT_CACHE } = options;
  checkThresholdSource(options);
  if (attackLabel !== undefined) checkString('attackLabel', attackLabel);
  if (cache !== false) checkCount('cache.maxEntries', cache?.maxEntries);
  const limits = resolveLimits(options.limits);
  const calibrations = await Promise.all([options.calibration ?? []].flat().map(readCalibration));

  signal?.throwIfAborted();
  const { embeddedModel, loadScorer } = await import('./load.js');
  const loaded = await loadScorer(options.model ?? embeddedModel(), { ...options, signal });
  try {
    const model = options.model ?? 'embedded';
    const thresholds = {
      document: threshold ?? loaded.scorer.defaultThreshold,
      prompt: threshold ?? loaded.scorer.defaultThreshold,
    };
    for (const calibration of calibrations) {
      checkFittedFor(calibration, { model, fingerprint: loaded.fingerprint });
      thresholds[calibration.role as Role] = calibration.threshold;
    }
    await loaded.scorer.scan(['One short text, to touch every layer once.'], 'document', 0, signal);
    return createDetector(
      model,
      loaded,
      Object.freeze(thresholds),
      limits,
      cache ? new ScanCache(cache.maxEntries) : undefined,
    );
  } catch (error) {
    await loaded.encoder.close();
    throw error;
  }
}

export function checkThresholdSource({ threshold, calibration }: { threshold?: number; calibration?: unknown }): void {
  if (threshold === undefined) return;
  checkProbability('threshold', threshold);
  if (calibration !== undefined)
    throw new RagwardError('INVALID_INPUT', 'Give a threshold or a calibration, not both.');
}

function createDetector(
  model: string,
  { scorer, encoder, fingerprint }: LoadedScorer,
  thresholds: Detector['thresholds'],
  limits: Required<Limits>,
  cache: ScanCache | undefined,
): Detector {
  const gate = new Gate('detector', limits);
  return {
    model,
    fingerprint,
    threshold: thresholds.document,
    thresholds,
    async scan(given, options = {}) {
      if (!Array.isArray(given)) throw invalid('texts', 'an array of strings', given);
      checkOptions('the scan options', options, ['role', 'signal']);
      const { role = 'document' } = options;
      checkChoice('role', role, ROLES);
      const texts = [...given];
      let chars = 0;
      for (const [i, text] of texts.entries()) {
        if (typeof text !== 'string') throw invalid(`texts[${i}]`, 'a string', text);
        chars += text.length;
      }
      checkSize(limits, { documents: texts.length, chars });
      const work = (signal?: AbortSignal): Promise<Scan[]> => {
        const scan = (some: readonly string[]): Promise<Scan[]> => scorer.scan(some, role, thresholds[role], signal);
        return cache ? cache.through(texts, role, scan) : scan(texts);
      };
      return traced(
        'scan',
        () => gate.run(options.signal, work),
        (scans) => ({ role, texts: texts.length, chars, flagged: scans.filter(({ flagged }) => flagged).length }),
      );
    },
    stats: () => ({
      ...encoder.placement,
      queueDepth: gate.active,
      cacheHits: cache?.hits ?? 0,
      cacheMisses: cache?.misses ?? 0,
      cacheEntries: cache?.size ?? 0,
    }),
    close: () => gate.close(() => encoder.close()),
  };
}
