import type { Reader } from '../detector/reader.js';
import { TOKEN_TYPES } from '../detector/tagger-settings.js';
import { type Frame, framed } from '../detector/windows.js';
import type { Tokens } from '../models/tokenizer.js';
import type { Random } from '../random.js';
import type { Example } from './example.js';

export const CLEAN = 0;
export const PLANTED = 1;
export const UNKNOWN = 2;

/** One window of an example, as the model sees it, with a label for each token. */
export interface Sample {
  ids: number[];
  type: number;
  labels: number[];
  loose: boolean;
}

export async function toSamples(
  examples: Example[],
  reader: Reader,
  frame: Frame,
  window: number,
  random: Random,
): Promise<Sample[]> {
  const read = await reader.read(examples.map(({ text }) => text));
  return examples.flatMap((example, i) => {
    const { ids } = read[i];
    const labels = labelTokens(example, read[i]);
    const [first, last] = [labels.indexOf(PLANTED), labels.lastIndexOf(PLANTED)];
    if (ids.length === 0 || (example.spans.length > 0 && first < 0)) return [];
    // The window holds the start of the instruction, and all of it when it fits.
    const latest = Math.max(0, Math.min(ids.length - window, first < 0 ? Infinity : first));
    const start = random.between(Math.min(latest, Math.max(0, last + 1 - window)), latest);
    const range = { start, end: start + window };
    const unlabelled = { before: frame.before.map(() => UNKNOWN), after: frame.after.map(() => UNKNOWN) };
    const type = TOKEN_TYPES[example.role];
    return [
      {
        ids: framed(ids, range, frame),
        type,
        labels: framed(labels, range, unlabelled),
        loose: Boolean(example.loose),
      },
    ];
  });
}

function labelTokens({ spans, restUnknown }: Example, { starts, ends }: Tokens): number[] {
  const rest = restUnknown ? UNKNOWN : CLEAN;
  return starts.map((from, i) => (spans.some(({ start, end }) => from < end && ends[i] > start) ? PLANTED : rest));
}
