import { Reader } from '../detector/reader.js';
import { peak } from '../detector/spans.js';
import { type Exits, exitSpec, readTaggerSettings, TOKEN_TYPES } from '../detector/tagger-settings.js';
import type { Role } from '../detector/types.js';
import { quantile } from '../metrics/intervals.js';
import type { Checkpoint } from '../models/checkpoint.js';
import { Encoder } from '../models/encoder.js';
import type { PlacementOptions } from '../models/native-model.js';
import { Tokenizer } from '../models/tokenizer.js';
import { Random } from '../random.js';
import type { Example } from './example.js';
import { byHead } from './loss.js';
import { CLOSED_EXIT } from './model-files.js';
import { toSamples } from './samples.js';

/** Of the held-out attacks that the top head finds, the share that may fall under an exit's floor before the margin. */
const LOSS = 0.002;
/** For attacks unlike those fitted on. */
const MARGIN = 0.25;
/** No window leaves while the head takes it for an attack, however easy the held-out attacks were. */
const HIGHEST_FLOOR = -1;
/** With fewer attacks of a role to fit on, its windows never leave. */
const FEWEST_ATTACKS = 200;

/** Sets each early exit's floors as high as held-out attacks allow. */
export async function fitExits(model: Checkpoint, attacks: Example[], placement: PlacementOptions): Promise<Exits> {
  const [settings, tokenizer] = [readTaggerSettings(model.config), await Tokenizer.load(model)];
  const frame = await tokenizer.frame();
  const samples = await toSamples(attacks, await Reader.load(model, tokenizer), frame, settings.window, new Random(0));
  const encoder = await Encoder.load(model, { ...placement, precision: 'auto' }, exitSpec(settings, false));
  const logits = await encoder.run(samples).finally(() => encoder.close());
  const found = samples
    .map(({ ids, type }, i) => ({ type, peaks: byHead(logits[i], ids.length).map((own) => peak(own).logit) }))
    .filter(({ peaks }) => peaks[peaks.length - 1] > 0);

  const floor = (head: number, role: Role): number => {
    const peaks = found.filter(({ type }) => type === TOKEN_TYPES[role]).map((one) => one.peaks[head]);
    if (peaks.length < FEWEST_ATTACKS) return CLOSED_EXIT[role];
    return Math.min(HIGHEST_FLOOR, quantile(Float64Array.from(peaks).sort(), LOSS) - MARGIN);
  };
  return Object.fromEntries(
    Object.keys(settings.exits ?? {}).map((layers, head) => [
      layers,
      { document: floor(head, 'document'), prompt: floor(head, 'prompt') },
    ]),
  );
}
