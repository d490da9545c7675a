import { Command, Option } from 'commander';
import { embeddedModel } from '../detector/load.js';
import { RagwardError } from '../errors.js';
import { percent } from '../format.js';
import { readCorpus } from '../training/corpus.js';
import { readOwnData, type Split } from '../training/own-data.js';
import { isHeldOut, readItems } from '../training/pools.js';
import { train } from '../training/train.js';
import { type ModelFlags, parseCount, parseProbability, parseSeed, withModelFlags } from './flags.js';
import { print, printJson, printTable } from './output.js';

interface Flags extends ModelFlags {
  data?: string[];
  holdOut?: string[];
  clean?: string[];
  attacks?: string;
  out: string;
  steps?: number;
  learningRate?: number;
  layers?: number;
  seed: number;
  json?: boolean;
}

const BASE_MODEL = 'sentence-transformers/all-MiniLM-L6-v2';
const FROM_SCRATCH = { steps: 5000, learningRate: 1.5e-4 };
const ADAPTING = { steps: 120, learningRate: 3e-5 };

async function readPools(paths: string[], heldOutSources: string[]): Promise<Split> {
  const items = [...(await readItems(paths)), ...readCorpus()];
  const held = items.map(({ group, source }) => isHeldOut(group) || heldOutSources.includes(source));
  return { train: items.filter((_, i) => !held[i]), heldOut: items.filter((_, i) => held[i]) };
}

async function run(flags: Flags): Promise<void> {
  const { data, clean, out, seed, layers, device, precision, threads } = flags;
  if (!data && !clean)
    throw new RagwardError(
      'INVALID_INPUT',
      'Give --clean to adapt the detector to your corpus, or --data to train one.',
    );
  const defaults = data ? FROM_SCRATCH : ADAPTING;
  const report = await train({
    ...(data ? await readPools(data, flags.holdOut ?? []) : await readOwnData(clean as string[], flags.attacks, seed)),
    ...{ out, seed, layers, placement: { device, precision, threads } },
    base: flags.model ?? (data ? BASE_MODEL : embeddedModel()),
    steps: flags.steps ?? defaults.steps,
    learningRate: flags.learningRate ?? defaults.learningRate,
    refit: Boolean(data),
  });
  if (flags.json) return printJson({ model: out, ...report });
  const rows = (['before', 'after'] as const).flatMap((when) =>
    (report[when] ?? []).map((row) => [
      `${row.role}s, ${when}`,
      row.clean,
      row.attacks,
      percent(row.fpr),
      percent(row.fnr),
      row.auroc?.toFixed(4) ?? '',
    ]),
  );
  printTable(['Held out', 'Clean', 'Attacks', 'FPR', 'FNR', 'AUROC'], rows);
  print(`Use it with loadDetector({ model: ${JSON.stringify(out)} }) or --model.`);
}

export const command = withModelFlags(new Command('train'), 'the model to start from')
  .description('adapt the detector to your corpus, or train one from pools of examples')
  .option('--clean <path...>', 'your own clean documents: folders, text files, JSON Lines or CSV')
  .option('--attacks <file>', 'with --clean: your own payloads, one a line or row')
  .addOption(new Option('--data <path...>', 'pools of rows with a text and a kind').conflicts(['clean', 'attacks']))
  .option('--hold-out <name...>', 'with --data: whole files to validate on and not train on')
  .option('--out <folder>', 'where the model goes', 'ragward-detector')
  .option('--steps <n>', `default: ${ADAPTING.steps} with --clean, ${FROM_SCRATCH.steps} with --data`, parseCount)
  .option('--learning-rate <rate>', 'at its peak', parseProbability)
  .option('--layers <n>', 'keep only the first layers of the model', parseCount)
  .option('--seed <n>', 'for the examples and the split', parseSeed, 1)
  .option('--json', 'print the figures as JSON')
  .action(run);
