import type { Reader } from '../detector/reader.js';
import { TOKEN_TYPES } from '../detector/tagger-settings.js';
import { type Frame, framed } from '../detector/windows.js';
import type { Tokens } from '../models/tokenizer.js';
import type { Random } from '../random.js';
import type { Example } from './example.js';

export const CLEAN = 0;
export const PLANTED = 1;
export const UNKNOWN = 2;

const HIDDEN_SHARE = 0.1;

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
    // The early exits look at the frame's logits too, so in a clean window those must be low.
    const edge = (): number => (first < 0 ? CLEAN : UNKNOWN);
    const edges = { before: frame.before.map(edge), after: frame.after.map(edge) };
    const type = TOKEN_TYPES[example.role];
    return [
      {
        ids: framed(ids, range, frame),
        type,
        labels: framed(labels, range, edges),
        loose: Boolean(example.loose),
      },
    ];
  });
}

function labelTokens({ spans, restUnknown }: Example, { starts, ends }: Tokens): number[] {
  const rest = restUnknown ? UNKNOWN : CLEAN;
  return starts.map((from, i) => (spans.some(({ start, end }) => from < end && ends[i] > start) ? PLANTED : rest));
}

/** Hides some tokens of half the samples, so that no single word can carry a verdict. */
export function blur(sample: Sample, maskId: number | undefined, random: Random): Sample {
  if (maskId === undefined || random.chance(0.5)) return sample;
  return { ...sample, ids: sample.ids.map((id) => (random.chance(HIDDEN_SHARE) ? maskId : id)) };
}
