import { existsSync } from 'node:fs';
import { readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { readTaggerSettings, type TaggerSettings } from '../detector/tagger-settings.js';
import { RagwardError } from '../errors.js';
import { Checkpoint } from '../models/checkpoint.js';
import type { PlacementOptions } from '../models/native-model.js';
import { readTensors } from '../models/safetensors.js';
import { startProgress } from '../progress.js';
import { shortDigest } from '../setup/locations.js';
import { Examples } from './examples.js';
import { fitExits } from './fit-exits.js';
import { fitScores, type HeldOutFigures, heldOutFigures } from './fit-scores.js';
import { runTraining, type Schedule, STEPS_DONE } from './loop.js';
import { compress, type ModelFiles, startingPoint, WORD_EMBEDDINGS, writeConfig, writeModel } from './model-files.js';
import type { Item } from './pools.js';
import { scoreExamples, validationExamples } from './validation.js';

export interface Training extends Schedule {
  base: string;
  out: string;
  layers?: number;
  train: Item[];
  heldOut: Item[];
  /** False keeps the base's score curves and threshold, which a small corpus could not fit as well. */
  refit: boolean;
  placement: PlacementOptions;
}

export interface TrainingReport {
  /** Null when the base was not a detector. */
  before: HeldOutFigures[] | null;
  after: HeldOutFigures[];
  threshold: number;
}

/** A new head is wrong about everything at first, so it has nothing to choose by. */
const UNMINED_STEPS = 300;

/** Trains a detector into `out`. Run again after an interruption, it goes on from its last checkpoint. */
export async function train(training: Training): Promise<TrainingReport> {
  const { out, placement } = training;
  if (
    ![training.train, training.heldOut].every((items) =>
      items.some(({ kind, written }) => !written && kind.startsWith('doc:')),
    )
  ) {
    throw new RagwardError(
      'INVALID_INPUT',
      'There are too few clean documents to train on and hold some out. Give at least 50.',
    );
  }
  const base = await Checkpoint.open(training.base);
  const start = await startingPoint(base, training.layers, training.seed);
  const validation = validationExamples(training.heldOut, training.seed);
  const figures = async (model: string, settings: TaggerSettings): Promise<HeldOutFigures[]> =>
    heldOutFigures(settings, await scoreExamples(model, validation, placement));

  const folder = join(out, 'checkpoint');
  await takeSteps(training, start, folder, base.config.has('ragward') ? 0 : UNMINED_STEPS);
  const before = base.config.has('ragward') ? await figures(training.base, readTaggerSettings(base.config)) : null;
  const trained = await startingPoint(await Checkpoint.open(folder), undefined, training.seed);
  await writeModel(out, trained, compress(trained.tensors));
  const attacks = validation.filter(({ role, spans }) => role === 'document' && spans.length > 0);
  const unfitted = { ...trained.config.ragward, exits: await fitExits(await Checkpoint.open(out), attacks, placement) };
  await writeConfig(out, { ...trained.config, ragward: unfitted });
  const scored = await scoreExamples(out, validation, placement);
  const settings = training.refit ? fitScores(unfitted, scored) : unfitted;
  await writeConfig(out, { ...trained.config, ragward: settings });
  await rm(folder, { recursive: true });
  return { before, after: heldOutFigures(settings, scored), threshold: settings.threshold };
}

async function takeSteps(training: Training, start: ModelFiles, folder: string, unminedSteps: number): Promise<void> {
  const { steps, learningRate, seed, placement } = training;
  const frozen = compress(start.tensors.filter(({ name }) => name === WORD_EMBEDDINGS));
  const identity = shortDigest(
    JSON.stringify([training.base, training.layers, steps, learningRate, seed]),
    digestOf(training.train),
  );
  const stamp = join(folder, 'run');
  if (!existsSync(stamp) || (await readFile(stamp, 'utf8')) !== identity) {
    await writeModel(folder, start, [...frozen, ...start.tensors.filter(({ name }) => name !== WORD_EMBEDDINGS)]);
    await writeFile(stamp, identity);
  }
  const table = await (await Checkpoint.open(folder)).tensors();
  const done = (await readTensors(table.filter(({ name }) => name === STEPS_DONE)))[0]?.values[0] ?? 0;

  const examples = new Examples(training.train);
  const progress = startProgress('training', steps);
  progress.advance(done);
  let average: number | undefined;
  try {
    await runTraining(
      {
        ...{ steps, learningRate, seed, unminedSteps, placement, folder, frozen },
        window: start.config.ragward.window,
        make: (random) => examples.make(random),
        onStep(loss, keptShare) {
          average = 0.97 * (average ?? loss) + 0.03 * loss;
          progress.advance(1, `loss ${average.toFixed(3)} on the hardest ${Math.round(100 * keptShare)}%`);
        },
      },
      done,
    );
  } finally {
    progress.stop();
  }
}

function digestOf(items: Item[]): string {
  return items.reduce((digest, { text, kind }) => shortDigest(digest, kind, text), '');
}
