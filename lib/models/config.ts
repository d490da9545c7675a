import { RagwardError } from '../errors.js';
import { isRecord } from '../validate.js';

const LARGEST_SIZE = 2 ** 24;

/** Typed reading of a config.json. A null counts as absent, as it does in Python. */
export class Config {
  constructor(
    readonly model: string,
    readonly raw: Record<string, unknown>,
  ) {}

  has(key: string): boolean {
    return this.raw[key] !== undefined && this.raw[key] !== null;
  }

  size(key: string, fallback?: number, most = LARGEST_SIZE): number {
    const fits = (v: unknown): boolean => Number.isInteger(v) && (v as number) >= 1 && (v as number) <= most;
    return this.#read(key, fallback, `an integer from 1 to ${most}`, fits);
  }

  number(key: string, fallback?: number): number {
    return this.#read(key, fallback, 'a number', Number.isFinite);
  }

  text(key: string, fallback?: string): string {
    return this.#read(key, fallback, 'a string', (v) => typeof v === 'string');
  }

  flag(key: string, fallback: boolean): boolean {
    return this.#read(key, fallback, 'true or false', (v) => typeof v === 'boolean');
  }

  list<T extends number | string>(key: string, length: number, fallback?: T[]): T[] {
    return this.#read(key, fallback, `a list of ${length}`, (v) => Array.isArray(v) && v.length === length);
  }

  /** An empty one when the key is absent. */
  section(key: string): Config {
    return new Config(this.model, this.#read(key, {}, 'an object', isRecord));
  }

  withDefaults(defaults: Record<string, unknown>): Config {
    return new Config(this.model, { ...defaults, ...this.raw });
  }

  refuse(problem: string): never {
    throw new RagwardError('MODEL', `${this.model} cannot be loaded: ${problem}.`);
  }

  #read<T>(key: string, fallback: T | undefined, expected: string, fits: (value: unknown) => boolean): T {
    const value = this.raw[key] ?? fallback;
    if (!fits(value)) this.refuse(`${key} in its config.json must be ${expected}`);
    return value as T;
  }
}
