import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import type { FloatTensor } from '../../bindings/native.js';
import { GLOSSARY_FILE, type GlossaryFile, readGlossary } from '../detector/glossary.js';
import { embeddedModel } from '../detector/load.js';
import {
  CLOSED_EXIT,
  hasGlossary,
  readTaggerSettings,
  TAGGER_FORMAT,
  type TaggerSettings,
} from '../detector/tagger-settings.js';
import { Checkpoint } from '../models/checkpoint.js';
import { describeEncoder } from '../models/encoder-spec.js';
import { rename } from '../models/native-model.js';
import { quantise, readTensors, type TensorData, writeTensors } from '../models/safetensors.js';
import { readTokenizerFile, type TokenizerFile } from '../models/tokenizer-file.js';
import { Random } from '../random.js';

export const WORD_EMBEDDINGS = 'embeddings.word_embeddings.weight';

/** A detector in memory. */
export interface ModelFiles {
  config: Record<string, unknown> & { ragward: TaggerSettings };
  tokenizer: TokenizerFile;
  glossary: GlossaryFile;
  tensors: FloatTensor[];
}

const FIRST_EXIT = 2;
const UNFITTED = { slope: 1, bias: 0, lengthPenalty: 0 };
const NEW_SETTINGS: TaggerSettings = {
  format: TAGGER_FORMAT,
  window: 160,
  overlap: 32,
  threshold: 0.5,
  document: UNFITTED,
  prompt: UNFITTED,
};

/** The first `layers` of a detector, or of a plain BERT under a new head. */
export async function startingPoint(base: Checkpoint, layers: number | undefined, seed: number): Promise<ModelFiles> {
  if (base.config.text('model_type') !== 'bert') base.config.refuse('only a BERT can be trained');
  const { spec, renames } = describeEncoder(base.config);
  const depth = Math.min(layers ?? spec.layers, spec.layers);
  const table = (await base.tensors())
    .map((tensor) => ({ ...tensor, name: rename(tensor.name, renames) }))
    .filter(({ name }) => /^(embeddings|encoder|classifier|exits)\.(?!position_ids)/.test(name))
    .filter(({ name }) => Number(/(?:layer|exits)\.(\d+)/.exec(name)?.[1] ?? 0) < depth);
  const tensors = await readTensors(table);
  const tokenizer = await readTokenizerFile(base);
  const isDetector = base.config.has('ragward');
  const settings = isDetector ? readTaggerSettings(base.config) : NEW_SETTINGS;
  const layersWithExits = Array.from({ length: Math.max(0, depth - FIRST_EXIT) }, (_, i) => FIRST_EXIT + i);
  const exits = Object.fromEntries(layersWithExits.map((layer) => [layer, settings.exits?.[layer] ?? CLOSED_EXIT]));

  const random = new Random(seed);
  const kept = isDetector ? tensors : tensors.filter(({ name }) => !name.startsWith('classifier.'));
  const newHeads = ['classifier', ...layersWithExits.map((layer) => `exits.${layer}`)]
    .filter((head) => !kept.some(({ name }) => name === `${head}.weight`))
    .flatMap((head) => [
      {
        name: `${head}.weight`,
        shape: [1, spec.hidden],
        values: new Float32Array(spec.hidden).map(() => (random.next() - 0.5) / 15),
      },
      { name: `${head}.bias`, shape: [1], values: Float32Array.of(-1) },
    ]);
  return {
    config: {
      ...base.config.raw,
      num_hidden_layers: depth,
      architectures: ['BertForTokenClassification'],
      id2label: { 0: 'INJECTION' },
      ragward: { ...settings, format: TAGGER_FORMAT, exits },
    },
    tokenizer,
    glossary: await readGlossary(isDetector && hasGlossary(settings) ? base : await Checkpoint.open(embeddedModel())),
    tensors: [...kept, ...newHeads],
  };
}

/** The large matrices as int8; the norms, biases, positions and head stay as they are. */
export function compress(tensors: FloatTensor[]): TensorData[] {
  return tensors.flatMap((tensor) =>
    tensor.name === WORD_EMBEDDINGS || (tensor.name.startsWith('encoder.') && tensor.shape.length === 2)
      ? quantise(tensor)
      : [tensor],
  );
}

export async function writeConfig(folder: string, config: ModelFiles['config']): Promise<void> {
  await writeFileAtomic(join(folder, 'config.json'), `${JSON.stringify(config, null, 2)}\n`);
}

export async function writeModel(
  folder: string,
  { config, tokenizer, glossary }: ModelFiles,
  tensors: TensorData[],
): Promise<void> {
  await mkdir(folder, { recursive: true });
  await writeFileAtomic(join(folder, 'tokenizer.json'), JSON.stringify(tokenizer));
  await writeFileAtomic(join(folder, GLOSSARY_FILE), `${JSON.stringify(glossary, null, 1)}\n`);
  await writeTensors(join(folder, 'model.safetensors'), tensors);
  await writeConfig(folder, config);
}
