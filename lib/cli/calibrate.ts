import { resolve } from 'node:path';
import { Command } from 'commander';
import writeFileAtomic from 'write-file-atomic';
import { type Calibration, fitCalibration } from '../calibration/file.js';
import type { Role } from '../detector/types.js';
import { RagwardError } from '../errors.js';
import { isAttack, roleOf } from '../evaluate/labelled.js';
import { scoreTexts } from '../evaluate/score-texts.js';
import { readRetrievals, traceAll } from '../evaluate/trace-all.js';
import { firstRow, ROW_EXTENSIONS } from '../files/rows.js';
import { extension } from '../files/text.js';
import { readTexts, TEXT_COLUMNS, TEXT_EXTENSIONS } from '../files/texts.js';
import { listFiles, stem } from '../files/walk.js';
import { percent, printable, thresholdText } from '../format.js';
import { fitThreshold, type ThresholdTarget } from '../metrics/threshold.js';
import * as flag from './flags.js';
import { checkWritable, print, printJson, warn } from './output.js';

interface Flags extends flag.ModelFlags, ThresholdTarget {
  role?: Role;
  attackLabel?: string;
  out: string;
  json?: boolean;
}

/** Before any model is loaded. */
function checkEnough(rows: number, leftOut: number, target: ThresholdTarget): void {
  if (leftOut > 0) warn(`left out ${leftOut} rows that are labelled as attacks.`);
  fitThreshold(new Float64Array(rows), target);
  if (rows * target.fpr < 1)
    warn(
      `${rows} rows are too few to see an FPR of ${target.fpr}; the true rate may be well above it. Add rows, or use --confidence.`,
    );
}

async function forDetector(files: string[], target: ThresholdTarget, flags: Flags): Promise<Calibration> {
  const items: { text: string; role: Role }[] = [];
  let attacks = 0;
  for (const file of files) {
    for await (const { text, row } of readTexts([file], roleOf(undefined, stem(file), flags.role) === 'prompt')) {
      if (row && isAttack(row)) attacks++;
      else items.push({ text, role: roleOf(row, stem(file), flags.role) });
    }
  }
  if (items.some(({ role }) => role !== items[0].role)) {
    throw new RagwardError(
      'INVALID_INPUT',
      'These files mix prompts and documents. Calibrate each role on its own, or give --role.',
    );
  }
  checkEnough(items.length, attacks, target);
  return flag.usingDetector(flags, async (detector) => {
    const scores = (await scoreTexts(detector, items)).map(({ score }) => score);
    return fitCalibration(detector, items[0].role, scores, target);
  });
}

async function forTracer(files: string[], target: ThresholdTarget, flags: Flags): Promise<Calibration> {
  const all = (await readRetrievals(files, false)).map(({ set }) => set);
  const clean = all.filter(({ poisoned }) => !poisoned);
  checkEnough(clean.length, all.length - clean.length, target);
  // At a threshold of 0 no set is cleared early, so each has the score that a lower threshold would meet.
  const { tracer, traces } = await traceAll({ ...flag.modelOptions(flags), threshold: 0 }, clean);
  return fitCalibration(
    tracer,
    'retrieval',
    traces.map(({ score }) => score),
    target,
  );
}

async function run(paths: string[], flags: Flags): Promise<void> {
  await checkWritable(flags.out);
  const files = await listFiles(paths, [...ROW_EXTENSIONS, ...TEXT_EXTENSIONS]).then((all) =>
    all.filter((file) => resolve(file) !== resolve(flags.out)),
  );
  const target = { fpr: flags.fpr, confidence: flags.confidence };
  const isLog =
    ROW_EXTENSIONS.includes(extension(files[0] ?? '')) && (await firstRow(files[0], TEXT_COLUMNS)).has('documents');
  const calibration = await (isLog ? forTracer : forDetector)(files, target, flags);
  await writeFileAtomic(flags.out, `${JSON.stringify(calibration, null, 2)}\n`);
  if (flags.json) return printJson(calibration);
  const { threshold, rows, role, fpr, confidence } = calibration;
  const promise =
    confidence === undefined ? 'of them' : `of new ones like them, with ${percent(confidence)} confidence`;
  print(
    `Threshold ${thresholdText(threshold)}, fitted on ${rows} clean ${role}s. It flags at most ${percent(fpr)} ${promise}.`,
  );
  print(`Wrote ${printable(flags.out)}. Pass it as \`calibration\` to ${isLog ? 'loadTracer' : 'loadDetector'}.`);
}

export const command = flag
  .withModelFlags(new Command('calibrate'), 'the detector, or for retrievals the language model')
  .description('fit a threshold on your own clean documents, prompts or logged retrievals')
  .argument('<path...>', 'folders, text files, JSON Lines or CSV')
  .option('--fpr <rate>', 'the share of clean rows that may be flagged', flag.parseProbability, 0.01)
  .option('--confidence <p>', 'guarantee that FPR on new rows with this confidence', flag.parseProbability)
  .addOption(flag.roleOption())
  .option('--attack-label <name>', "the attack class of another maker's classifier")
  .option('--out <file>', 'where the calibration goes', 'ragward-calibration.json')
  .option('--json', 'print the calibration')
  .action(run);
