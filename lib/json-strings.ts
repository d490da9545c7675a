import { invalid, RagwardError } from './errors.js';

const DEEPEST = 256;

/** `path` is a function because most callers need the path of very few strings. */
export type Visit = (text: string, path: () => string, isKey: boolean) => string;

/** A copy of a JSON value with each string, keys included, replaced by what `visit` gives. Paths are JSONPath. */
export function mapStrings(root: unknown, visit: Visit): unknown {
  const trail: (string | number)[] = [];
  const path = (): string =>
    `$${trail.map((step) => (typeof step === 'string' && /^[a-z_]\w*$/i.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`)).join('')}`;
  const below = <T>(step: string | number, work: () => T): T => {
    if (trail.push(step) > DEEPEST) {
      throw new RagwardError('INVALID_INPUT', `The value is circular or nested more than ${DEEPEST} deep. Flatten it.`);
    }
    const result = work();
    trail.pop();
    return result;
  };

  function copy(given: unknown): unknown {
    const value = typeof (given as Date)?.toJSON === 'function' ? (given as Date).toJSON() : given;
    if (typeof value === 'string') return visit(value, path, false);
    if (value === null || value === undefined || typeof value === 'number' || typeof value === 'boolean') return value;
    if (Array.isArray(value)) return value.map((item, index) => below(index, () => copy(item)));
    // A Map or a Buffer would hold text that nobody read.
    if (Object.prototype.toString.call(value) !== '[object Object]')
      throw invalid(`the value at ${path()}`, 'JSON', value);
    const entries = new Map<string, unknown>();
    for (const [key, item] of Object.entries(value as object)) {
      below(key, () => {
        const name = visit(key, path, true);
        entries.set(entries.has(name) ? `${name} ${entries.size}` : name, copy(item));
      });
    }
    return Object.fromEntries(entries);
  }
  return copy(root);
}
