import { join } from 'node:path';
import { Checkpoint } from '../models/checkpoint.js';
import { Encoder } from '../models/encoder.js';
import { describeEncoder, labelNames } from '../models/encoder-spec.js';
import { fingerprint } from '../models/fingerprint.js';
import type { PlacementOptions } from '../models/native-model.js';
import { Tokenizer } from '../models/tokenizer.js';
import { packageRoot } from '../setup/locations.js';
import { attackClasses } from './attack-label.js';
import { Classifier } from './classifier.js';
import { GLOSSARY_FILE } from './glossary.js';
import { Reader } from './reader.js';
import { Tagger } from './tagger.js';
import { exitSpec, hasGlossary, readTaggerSettings } from './tagger-settings.js';
import type { Scorer } from './types.js';

export interface LoadedScorer {
  scorer: Scorer;
  encoder: Encoder;
  fingerprint: string;
}

export function embeddedModel(): string {
  return join(packageRoot(), 'models', 'detector');
}

/** Loads one of our taggers or another maker's classifier, whichever the checkpoint is. */
export async function loadScorer(
  model: string,
  options: PlacementOptions & { attackLabel?: string; signal?: AbortSignal },
): Promise<LoadedScorer> {
  const checkpoint = await Checkpoint.open(model, options.signal);
  const { config } = checkpoint;
  const { head } = describeEncoder(config);
  const settings = config.has('ragward') ? readTaggerSettings(config) : undefined;
  if (settings && config.text('model_type') !== 'bert') config.refuse('a detector from `ragward train` is a BERT');
  if (head !== (settings ? 'token' : 'sequence')) {
    config.refuse(
      `${config.raw.architectures ?? 'it'} is not a sequence classifier or a detector from \`ragward train\``,
    );
  }
  const classes = settings ? [] : attackClasses(model, labelNames(config), options.attackLabel);
  const tokenizer = await Tokenizer.load(checkpoint);
  const reader = settings && (await Reader.load(checkpoint, tokenizer));
  const glossary = settings && hasGlossary(settings) ? [await checkpoint.path(GLOSSARY_FILE)] : [];
  const [frame, digest] = [await tokenizer.frame(), await fingerprint(checkpoint, settings ?? classes, glossary)];
  const encoder = await Encoder.load(checkpoint, options, settings && exitSpec(settings, true));
  const scorer =
    settings && reader
      ? new Tagger(encoder, reader, frame, settings)
      : new Classifier(encoder, tokenizer, frame, classes);
  return { scorer, encoder, fingerprint: digest };
}
