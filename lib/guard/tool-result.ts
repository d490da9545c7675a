import type { Detector } from '../detector/detector.js';
import type { Scan } from '../detector/types.js';
import { mapStrings } from '../json-strings.js';
import { checkSize, type Limits } from '../runtime/limits.js';
import { type Policy, type Verdict, verdictOf } from './policy.js';
import { type Screened, screen } from './screen.js';

export const PLACEHOLDER = '[removed: suspected prompt injection]';

export interface ToolResultInspection<T = unknown> {
  verdict: Verdict;
  /** A copy of the same shape, in which a flagged string has given way to a placeholder unless the policy only reports. */
  value: T;
  /** `path` is JSONPath, such as `$.results[2].body`. */
  findings: (Scan & { path: string })[];
}

export interface Gathered {
  copy: unknown;
  strings: string[];
}

/** Copies the value first, so that a change made to it during the scan cannot slip through. */
export function gather(value: unknown, limits: Required<Limits>): Gathered {
  const strings = new Set<string>();
  let chars = 0;
  const copy = mapStrings(value, (text) => {
    chars += text.length;
    checkSize(limits, { documents: 0, chars });
    strings.add(text);
    return text;
  });
  return { copy, strings: [...strings] };
}

export async function inspectToolResult(
  detector: Detector,
  { copy, strings }: Gathered,
  policy: Required<Policy>['injection'],
  signal: AbortSignal | undefined,
): Promise<ToolResultInspection> {
  const screened = await screen(detector, strings, policy, signal);
  const flagged = new Map<string, Screened>(
    screened.flatMap((result, i) => (result.flagged ? [[strings[i], result]] : [])),
  );
  if (flagged.size === 0) return { verdict: 'clean', value: copy, findings: [] };
  const findings: ToolResultInspection['findings'] = [];
  const value = mapStrings(copy, (text, path) => {
    const result = flagged.get(text);
    if (!result) return text;
    findings.push({ path: path(), score: result.score, flagged: true, spans: result.spans });
    return result.text ?? PLACEHOLDER;
  });
  return { verdict: verdictOf([{ policy, leftIn: policy === 'report' }]), value, findings };
}
