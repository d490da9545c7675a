import { readFile } from 'node:fs/promises';
import type { Role } from '../detector/types.js';
import { messageOf, RagwardError } from '../errors.js';
import { type DriftReference, driftReference, isDriftReference } from '../metrics/drift.js';
import { fitThreshold, type ThresholdTarget } from '../metrics/threshold.js';
import { isRecord } from '../validate.js';

const FORMAT = 'ragward-calibration';
const VERSION = 1;

/** What a threshold is for: a detector's role, or a tracer's retrievals. */
export type Subject = Role | 'retrieval';

/** What `ragward calibrate` writes. */
export interface Calibration extends ThresholdTarget {
  format: typeof FORMAT;
  version: number;
  model: string;
  fingerprint: string;
  role: Subject;
  threshold: number;
  /** The clean rows that it was fitted on, and how their scores lay. */
  rows: number;
  reference: DriftReference;
}

export interface Calibrated {
  model: string;
  fingerprint: string;
}

export function fitCalibration(
  { model, fingerprint }: Calibrated,
  role: Subject,
  scores: number[],
  target: ThresholdTarget,
): Calibration {
  const threshold = fitThreshold(scores, target);
  if (threshold > 1) {
    throw new RagwardError(
      'INVALID_INPUT',
      'Too many of these rows score 1 for any threshold to pass them. Check that they are clean.',
    );
  }
  return {
    format: FORMAT,
    version: VERSION,
    model,
    fingerprint,
    role,
    threshold,
    ...target,
    rows: scores.length,
    reference: driftReference(scores),
  };
}

/** Reads and checks a calibration, given as a path or as the file's contents. */
export async function readCalibration(source: string | Calibration): Promise<Calibration> {
  const name = typeof source === 'string' ? source : 'The calibration';
  const refuse = (problem: string, cause?: unknown): RagwardError =>
    new RagwardError('INVALID_INPUT', `${name} ${problem}`, { cause });
  let value: unknown = source;
  try {
    if (typeof source === 'string') value = JSON.parse(new TextDecoder().decode(await readFile(source)));
  } catch (cause) {
    throw refuse(`could not be read as a calibration file: ${messageOf(cause)}.`, cause);
  }
  if (!isRecord(value) || value.format !== FORMAT)
    throw refuse('is not a calibration. Make one with `ragward calibrate`.');
  if (value.version !== VERSION)
    throw refuse(`has version ${value.version}, and this ragward reads version ${VERSION}. Upgrade ragward.`);
  const { threshold, fingerprint, role, reference } = value;
  const known = role === 'document' || role === 'prompt' || role === 'retrieval';
  if (
    typeof threshold !== 'number' ||
    !(threshold >= 0 && threshold <= 1) ||
    typeof fingerprint !== 'string' ||
    !known ||
    !isDriftReference(reference)
  ) {
    throw refuse('is damaged. Make it again with `ragward calibrate`.');
  }
  return value as unknown as Calibration;
}

export function checkFittedFor(calibration: Calibration, { model, fingerprint }: Calibrated): void {
  if (calibration.fingerprint === fingerprint) return;
  throw new RagwardError(
    'MODEL',
    `The calibration was fitted for ${calibration.model} (fingerprint ${calibration.fingerprint}), not for this model, ${model} (${fingerprint}). Run \`ragward calibrate\` again.`,
  );
}
