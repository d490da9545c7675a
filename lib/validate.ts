import { invalid, RagwardError } from './errors.js';

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function checkString(name: string, value: unknown): asserts value is string {
  if (typeof value !== 'string') throw invalid(name, 'a string', value);
}

export function checkCount(name: string, value: unknown): asserts value is number {
  if (!Number.isSafeInteger(value) || (value as number) < 1) throw invalid(name, 'a positive integer', value);
}

export function checkProbability(name: string, value: unknown): asserts value is number {
  if (typeof value !== 'number' || !(value >= 0 && value <= 1)) throw invalid(name, 'a number from 0 to 1', value);
}

export function checkChoice<T extends string>(name: string, value: unknown, choices: readonly T[]): asserts value is T {
  if (!choices.includes(value as T)) throw invalid(name, `one of ${choices.map((c) => `'${c}'`).join(', ')}`, value);
}

export function checkObject(name: string, value: unknown): asserts value is object {
  if (!isRecord(value)) throw invalid(name, 'an object', value);
}

/** Refuses unknown keys: a misspelt option would otherwise leave a default silently in force. */
export function checkOptions(name: string, value: unknown, keys: readonly string[]): void {
  if (!isRecord(value)) throw invalid(name, 'an object', value);
  for (const key in value) {
    if (!keys.includes(key) && value[key] !== undefined) {
      throw new RagwardError('INVALID_INPUT', `${name} has no key ${JSON.stringify(key)}. Use ${keys.join(', ')}.`);
    }
  }
}
