import { join } from 'node:path';
import { addon } from '../../bindings/index.js';
import type { NativeTrainer } from '../../bindings/native.js';
import { Reader } from '../detector/reader.js';
import { exitSpec, readTaggerSettings } from '../detector/tagger-settings.js';
import { sum } from '../math.js';
import { Checkpoint } from '../models/checkpoint.js';
import { Encoder, encoderLoading } from '../models/encoder.js';
import { closeNative, loadNative, type PlacementOptions, pack, rethrow } from '../models/native-model.js';
import { type TensorData, writeTensors } from '../models/safetensors.js';
import { Tokenizer } from '../models/tokenizer.js';
import { Random } from '../random.js';
import type { Example } from './example.js';
import { byHead, headsLoss, sampleLoss } from './loss.js';
import { blur, type Sample, toSamples } from './samples.js';

export interface Schedule {
  steps: number;
  learningRate: number;
  seed: number;
}

export interface Run extends Schedule {
  /** Steps before the model starts to choose its own examples. */
  unminedSteps: number;
  /** A detector's folder, which is rewritten at each checkpoint. */
  folder: string;
  /** Tensors that training leaves alone. */
  frozen: TensorData[];
  window: number;
  placement: PlacementOptions;
  make(random: Random): Example;
  onStep(loss: number, keptShare: number): void;
}

export const STEPS_DONE = 'optimizer.steps';
const BATCH = 24;
const CHECKPOINT_EVERY = 100;
const WARM_UP_SHARE = 0.04;
/** The chance that an example the model already gets right is trained on all the same. */
const EASY_SHARE = 0.05;
/** What the lowest head gets wrong is a little likelier to be trained on, too. */
const EXIT_ERROR_WEIGHT = 0.15;

/**
 * Trains from step `done` on. Most examples soon teach nothing, and scoring one in int8 costs a seventh of training on
 * it, so the last checkpoint picks out those that it gets wrong. A stretch between checkpoints depends only on the
 * checkpoint and the seed, so a resumed run takes the same steps.
 */
export async function runTraining(run: Run, done: number): Promise<void> {
  const checkpoint = await Checkpoint.open(run.folder);
  const tokenizer = await Tokenizer.load(checkpoint);
  const [reader, frame] = [await Reader.load(checkpoint, tokenizer), await tokenizer.frame()];
  const trainer = new (addon().Trainer)();
  const exits = exitSpec(readTaggerSettings(checkpoint.config), false);
  const loading = await encoderLoading(checkpoint, exits);
  // The trainer has no int8 path, whatever the weights are stored as.
  await loadNative(trainer, { ...loading, int8IsSafe: false }, run.placement);
  try {
    for (let step = done; step < run.steps; ) {
      const random = new Random(run.seed * 1_000_003 + step);
      const miner =
        step >= run.unminedSteps
          ? await Encoder.load(checkpoint, { ...run.placement, precision: 'auto' }, exits)
          : undefined;
      const kept: Sample[] = [];
      let [offered, taken] = [0, 0];
      for (const last = Math.min(run.steps, step + CHECKPOINT_EVERY); step < last; ) {
        while (kept.length < BATCH) {
          const examples = Array.from({ length: BATCH }, () => run.make(random));
          const samples = await toSamples(examples, reader, frame, run.window, random);
          kept.push(...(miner ? await keepHard(samples, miner, random) : samples));
          offered += samples.length;
        }
        taken += BATCH;
        const batch = kept.splice(0, BATCH).map((sample) => blur(sample, tokenizer.controls.get('[MASK]'), random));
        const loss = await takeStep(trainer, batch, ++step, run);
        run.onStep(loss, taken / offered);
      }
      await miner?.close();
      const counter = { name: STEPS_DONE, shape: [1], values: Float32Array.of(step) };
      await writeTensors(join(run.folder, 'model.safetensors'), [
        ...run.frozen,
        ...(await trainer.save().catch(rethrow)),
        counter,
      ]);
    }
  } finally {
    await closeNative(trainer);
  }
}

async function keepHard(samples: Sample[], miner: Encoder, random: Random): Promise<Sample[]> {
  const logits = await miner.run(samples);
  return samples.filter((sample, i) => {
    const errors = byHead(logits[i], sample.ids.length).map((own) => sampleLoss(sample, own).error);
    return random.chance(EASY_SHARE + 2 * errors[errors.length - 1] + EXIT_ERROR_WEIGHT * errors[0]);
  });
}

async function takeStep(trainer: NativeTrainer, batch: Sample[], number: number, schedule: Schedule): Promise<number> {
  const logits = await trainer.forward(pack(batch)).catch(rethrow);
  const gradient = new Float32Array(logits.length);
  const heads = logits.length / sum(batch.map(({ ids }) => ids.length));
  let [loss, start] = [0, 0];
  for (const sample of batch) {
    const end = start + heads * sample.ids.length;
    const own = headsLoss(sample, logits.subarray(start, end));
    gradient.set(own.gradient, start);
    loss += own.value;
    start = end;
  }
  const progress = number / (schedule.steps + 1);
  const learningRate = schedule.learningRate * Math.min(progress / WARM_UP_SHARE, (1 - progress) / (1 - WARM_UP_SHARE));
  const mean = gradient.map((slope) => slope / batch.length);
  await trainer.step(mean, { learningRate, weightDecay: 0.01, maxNorm: 1, number }).catch(rethrow);
  return loss / batch.length;
}
