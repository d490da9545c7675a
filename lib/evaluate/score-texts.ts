import pMap from 'p-map';
import type { Detector } from '../detector/detector.js';
import { ROLES, type Role, type Scan } from '../detector/types.js';
import { startProgress } from '../progress.js';

const TEXTS_PER_CALL = 64;

/** Scans any number of texts, each in its own role, with a progress bar. */
export async function scoreTexts(detector: Detector, items: readonly { text?: string; role: Role }[]): Promise<Scan[]> {
  const calls = ROLES.flatMap((role) => {
    const indices = [...items.keys()].filter((i) => items[i].role === role);
    return Array.from({ length: Math.ceil(indices.length / TEXTS_PER_CALL) }, (_, k) => ({
      role,
      indices: indices.slice(k * TEXTS_PER_CALL, (k + 1) * TEXTS_PER_CALL),
    }));
  });
  const scans = new Array<Scan>(items.length);
  const progress = startProgress('scanning', items.length);
  const scan = async ({ role, indices }: (typeof calls)[0]): Promise<void> => {
    const results = await detector.scan(
      indices.map((i) => items[i].text ?? ''),
      { role },
    );
    for (const [k, i] of indices.entries()) scans[i] = results[k];
    progress.advance(indices.length);
  };
  await pMap(calls, scan, { concurrency: 2 }).finally(progress.stop);
  return scans;
}
