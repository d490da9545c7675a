export type ErrorCode =
  | 'INVALID_INPUT'
  | 'TOO_LARGE'
  | 'OVERLOADED'
  | 'TIMEOUT'
  | 'MODEL'
  | 'SETUP'
  | 'DEVICE'
  | 'CLOSED'
  | 'LEAK'
  | 'BLOCKED';

/** Every failure that ragward raises. The message names the cause and the cure. */
export class RagwardError extends Error {
  override readonly name = 'RagwardError';

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: { cause?: unknown },
  ) {
    super(message, options);
  }
}

function describe(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value.length > 40 ? `${value.slice(0, 40)}…` : value);
  if (Array.isArray(value)) return 'an array';
  if (typeof value === 'function') return 'a function';
  return typeof value === 'object' && value !== null ? 'an object' : String(value);
}

/** Words every bad-argument error: `invalid('threads', 'a positive integer', 0)`. */
export function invalid(name: string, expected: string, received: unknown): RagwardError {
  return new RagwardError('INVALID_INPUT', `${name} must be ${expected}, but it is ${describe(received)}.`);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
