import { loadScorer } from '../detector/load.js';
import { peak } from '../detector/spans.js';
import type { Tagger } from '../detector/tagger.js';
import { ROLES } from '../detector/types.js';
import type { PlacementOptions } from '../models/native-model.js';
import { Random } from '../random.js';
import type { Example } from './example.js';
import { Examples } from './examples.js';
import { type Item, Pool } from './pools.js';

export interface Scored extends Example {
  logit: number;
  tokens: number;
}

const MOST_CLEAN = 3000;
const ATTACKS = 1000;

/** The held-out clean texts as they are, and attacks made from held-out hosts and payloads. */
export function validationExamples(items: Item[], seed: number, attacks = ATTACKS): Example[] {
  const [random, examples, all] = [new Random(-seed - 1), new Examples(items), new Pool(items)];
  // The corpus's documents were written to be hard, and say nothing of how often real ones are flagged.
  const documents = random.shuffled(all.ofKind('doc:').items.filter(({ written }) => !written)).slice(0, MOST_CLEAN);
  // Drawn as in training, since one large source of easy prompts would otherwise set the threshold.
  const harmless = all.ofKind('prompt:');
  const prompts = harmless.isEmpty ? [] : [...new Set(Array.from({ length: MOST_CLEAN }, () => harmless.draw(random)))];
  const clean =
    (role: Example['role']) =>
    ({ text, source }: Item): Example => ({ text, role, spans: [], origin: source });
  return [
    ...documents.map(clean('document')),
    ...prompts.map(clean('prompt')),
    ...Array.from({ length: attacks }, () => examples.document.make(random, true, 1000)),
    ...Array.from({ length: harmless.isEmpty ? 0 : attacks }, () => examples.prompt.make(random, true)),
  ];
}

export async function scoreExamples(
  model: string,
  examples: Example[],
  placement: PlacementOptions,
): Promise<Scored[]> {
  const { scorer, encoder } = await loadScorer(model, { ...placement, precision: 'auto' });
  try {
    const scored: Scored[] = [];
    for (const role of ROLES) {
      const some = examples.filter((example) => example.role === role);
      const tagged = await (scorer as Tagger).tag(
        some.map(({ text }) => text),
        role,
      );
      for (const [i, { logits }] of tagged.entries()) {
        if (logits.length > 0) scored.push({ ...some[i], logit: peak(logits).logit, tokens: logits.length });
      }
    }
    return scored;
  } finally {
    await encoder.close();
  }
}
