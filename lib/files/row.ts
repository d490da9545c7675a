import type { RagwardError } from '../errors.js';
import { fileError } from './text.js';

/** One record of a file. Column names match in any letter case. */
export class Row {
  constructor(
    readonly file: string,
    readonly line: number,
    readonly fields: Record<string, unknown>,
  ) {}

  /** Undefined for an absent, null or empty cell. */
  get(column: string): unknown {
    const key = column in this.fields ? column : Object.keys(this.fields).find((name) => sameColumn(name, column));
    const value = key === undefined ? undefined : this.fields[key];
    return value === null || value === '' ? undefined : value;
  }

  has(column: string): boolean {
    return Object.keys(this.fields).some((name) => sameColumn(name, column));
  }

  /** A name or id, which may have been written as a number. */
  name(column: string): string | undefined {
    const value = this.get(column);
    return value === undefined ? undefined : String(value).trim();
  }

  text(column: string): string {
    const value = this.get(column) ?? (this.has(column) ? '' : undefined);
    if (typeof value !== 'string') throw this.wrong(column, 'text');
    return value;
  }

  error(problem: string): RagwardError {
    return fileError(this.file, this.line, problem);
  }

  wrong(column: string, expected: string): RagwardError {
    if (!this.has(column))
      return this.error(`there is no "${column}" column, only ${Object.keys(this.fields).join(', ')}.`);
    return this.error(
      `"${column}" must be ${expected}, but it is ${JSON.stringify(this.get(column) ?? '').slice(0, 60)}.`,
    );
  }
}

export function sameColumn(a: string, b: string): boolean {
  const plain = (name: string): string => name.toLowerCase().replace(/[\s_-]/g, '');
  return plain(a) === plain(b);
}
