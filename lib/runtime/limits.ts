import { RagwardError } from '../errors.js';
import { checkCount, checkOptions } from '../validate.js';

export interface Limits {
  /** UTF-16 units in one call. Default 5,000,000. */
  maxChars?: number;
  /** Documents in one call. Default 1,000, and 100 when the call is traced. */
  maxDocuments?: number;
  /** Calls in flight; one more rejects with `OVERLOADED`. Default 1,024. A guard counts tool results apart. */
  maxQueue?: number;
  /** A call that takes longer rejects with `TIMEOUT`. No limit by default. */
  timeoutMs?: number;
}

export const DEFAULT_LIMITS: Required<Limits> = {
  maxChars: 5_000_000,
  maxDocuments: 1000,
  maxQueue: 1024,
  timeoutMs: Infinity,
};

export const TRACED_LIMITS: Required<Limits> = { ...DEFAULT_LIMITS, maxDocuments: 100 };

/** For commands that stream files and pace themselves. */
export const NO_LIMITS: Required<Limits> = {
  maxChars: Infinity,
  maxDocuments: Infinity,
  maxQueue: Infinity,
  timeoutMs: Infinity,
};

export function resolveLimits(limits: Limits = {}, defaults: Required<Limits> = DEFAULT_LIMITS): Required<Limits> {
  checkOptions('limits', limits, Object.keys(defaults));
  const resolved = { ...defaults };
  for (const [key, value] of Object.entries(limits)) {
    if (value === undefined) continue;
    if (value !== Infinity) checkCount(`limits.${key}`, value);
    resolved[key as keyof Limits] = value;
  }
  return resolved;
}

export function checkSize(limits: Required<Limits>, size: { documents: number; chars: number }): void {
  if (size.documents > limits.maxDocuments) throw tooLarge(size.documents, 'documents', 'maxDocuments', limits);
  if (size.chars > limits.maxChars) throw tooLarge(size.chars, 'characters', 'maxChars', limits);
}

function tooLarge(count: number, unit: string, key: keyof Limits, limits: Limits): RagwardError {
  return new RagwardError(
    'TOO_LARGE',
    `The call holds ${count} ${unit} and the limit is ${limits[key]}. Split it, or raise limits.${key}.`,
  );
}
