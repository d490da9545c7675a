import type { Detector } from '../detector/detector.js';
import type { Scan, Span } from '../detector/types.js';
import { DEFAULT_LIMITS } from '../runtime/limits.js';
import type { Policy } from './policy.js';

export interface Screened extends Scan {
  action: 'kept' | 'redacted' | 'dropped';
  /** What may be sent. */
  text: string | null;
}

/** In calls that a detector with the default limits accepts: a tool's result may hold any number of strings. */
export async function scanAll(detector: Detector, texts: string[], signal: AbortSignal | undefined): Promise<Scan[]> {
  const scans: Scan[] = [];
  for (let start = 0; start < texts.length; start += DEFAULT_LIMITS.maxDocuments) {
    scans.push(...(await detector.scan(texts.slice(start, start + DEFAULT_LIMITS.maxDocuments), { signal })));
  }
  return scans;
}

/** Scans texts and applies the injection policy to each. */
export async function screen(
  detector: Detector,
  texts: string[],
  policy: Policy['injection'],
  signal: AbortSignal | undefined,
): Promise<Screened[]> {
  const results = (await scanAll(detector, texts, signal)).map(
    (scan, i): Screened =>
      scan.flagged && policy !== 'report'
        ? { ...scan, action: 'dropped', text: null }
        : { ...scan, action: 'kept', text: texts[i] },
  );
  if (policy !== 'redact') return results;
  const flagged = [...results.keys()].filter((i) => results[i].flagged);
  const remains = flagged.map((i) => cut(texts[i], results[i].spans));
  for (const [k, again] of (await scanAll(detector, remains, signal)).entries()) {
    if (!again.flagged && remains[k].trim() !== '')
      Object.assign(results[flagged[k]], { action: 'redacted', text: remains[k] });
  }
  return results;
}

function cut(text: string, spans: Span[]): string {
  return (
    spans.map(({ start }, i) => text.slice(spans[i - 1]?.end ?? 0, start)).join('') + text.slice(spans.at(-1)?.end ?? 0)
  );
}
