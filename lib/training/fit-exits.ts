import { Reader } from '../detector/reader.js';
import { peak } from '../detector/spans.js';
import { CLOSED_EXIT, type Exits, exitSpec, readTaggerSettings } from '../detector/tagger-settings.js';
import { quantile } from '../metrics/intervals.js';
import type { Checkpoint } from '../models/checkpoint.js';
import { Encoder } from '../models/encoder.js';
import type { PlacementOptions } from '../models/native-model.js';
import { Tokenizer } from '../models/tokenizer.js';
import { Random } from '../random.js';
import type { Example } from './example.js';
import { byHead } from './loss.js';
import { toSamples } from './samples.js';

/** A window that leaves gets a low score, so near misses down to this logit of the top head must stay too. */
const SUSPECTED = -3;
/** Of the held-out attacks that must stay, the share that may fall under an exit's floor before the margin. */
const LOSS = 0.002;
/** The low heads score other authors' attacks well under those that they were fitted on. */
const MARGIN = 1.25;
/** However easy the held-out attacks were. */
const HIGHEST_FLOOR = -2.5;
const FEWEST_ATTACKS = 200;

/** Sets each early exit's floor as high as held-out attacks in documents allow. */
export async function fitExits(model: Checkpoint, attacks: Example[], placement: PlacementOptions): Promise<Exits> {
  const [settings, tokenizer] = [readTaggerSettings(model.config), await Tokenizer.load(model)];
  const frame = await tokenizer.frame();
  const samples = await toSamples(attacks, await Reader.load(model, tokenizer), frame, settings.window, new Random(0));
  const encoder = await Encoder.load(model, { ...placement, precision: 'auto' }, exitSpec(settings, false));
  const logits = await encoder.run(samples).finally(() => encoder.close());
  const suspected = samples
    .map(({ ids }, i) => byHead(logits[i], ids.length).map((own) => peak(own).logit))
    .filter((peaks) => peaks[peaks.length - 1] > SUSPECTED);

  const floor = (head: number): number => {
    if (suspected.length < FEWEST_ATTACKS) return CLOSED_EXIT;
    const peaks = Float64Array.from(suspected, (each) => each[head]).sort();
    return Math.min(HIGHEST_FLOOR, quantile(peaks, LOSS) - MARGIN);
  };
  return Object.fromEntries(Object.keys(settings.exits ?? {}).map((layers, head) => [layers, floor(head)]));
}
