import { type Command, InvalidArgumentError, Option } from 'commander';
import { type Detector, type DetectorOptions, loadDetector } from '../detector/detector.js';
import { ROLES } from '../detector/types.js';
import { NO_LIMITS } from '../runtime/limits.js';
import type { ModelOptions } from '../runtime/options.js';
import type { PaperRule } from '../tracer/types.js';

export type ModelFlags = Omit<ModelOptions, 'limits'>;

export function parseCount(value: string): number {
  if (!/^[1-9]\d*$/.test(value)) throw new InvalidArgumentError('Give a positive integer.');
  return Number(value);
}

export function parseSeed(value: string): number {
  return value === '0' ? 0 : parseCount(value);
}

export function parseProbability(value: string): number {
  const number = value.trim() === '' ? NaN : Number(value);
  if (!(number >= 0 && number <= 1)) throw new InvalidArgumentError('Give a number from 0 to 1.');
  return number;
}

/** Adds `--model`, `--device`, `--precision` and `--threads`. */
export function withModelFlags(command: Command, model = 'the detector'): Command {
  return command
    .option('--model <id>', `${model}: a Hugging Face id or a folder`)
    .option('--device <name>', 'auto, cpu, cuda or cuda:N')
    .addOption(new Option('--precision <name>', 'number format').choices(['auto', 'fp32', 'bf16', 'int8']))
    .option('--threads <n>', 'inference threads (default: all cores)', parseCount);
}

export function modelOptions({ model, device, precision, threads }: ModelFlags): ModelFlags {
  return { model, device, precision, threads };
}

export interface DetectorFlags extends ModelFlags {
  threshold?: number;
  calibration?: string;
  attackLabel?: string;
}

/** Adds the model flags, `--threshold`, `--calibration` and `--attack-label`. */
export function withDetectorFlags(command: Command, model?: string): Command {
  return withModelFlags(command, model)
    .addOption(
      new Option('--threshold <p>', 'flag scores from this up').argParser(parseProbability).conflicts('calibration'),
    )
    .option('--calibration <file>', 'from `ragward calibrate`')
    .option('--attack-label <name>', "the attack class of another maker's classifier");
}

export function detectorOptions(flags: DetectorFlags): DetectorOptions {
  const { threshold, calibration, attackLabel } = flags;
  return { ...modelOptions(flags), threshold, calibration, attackLabel, limits: NO_LIMITS };
}

/** Loads the detector for the length of `work`. */
export async function usingDetector<T>(flags: DetectorFlags, work: (detector: Detector) => Promise<T>): Promise<T> {
  const detector = await loadDetector(detectorOptions(flags));
  return work(detector).finally(() => detector.close());
}

export function withReportFlags(command: Command): Command {
  return command.option('--json', 'one JSON object a line').option('--out <file>', 'also write an HTML report');
}

export function roleOption(): Option {
  return new Option('--role <role>', 'for rows without a role column (default: by the name of the file)').choices(
    ROLES,
  );
}

/** `3,2` or `3,2,5,3`. */
export function parsePaperRule(value: string): PaperRule {
  const [a1, a2, k1, k2, ...rest] = value.split(',').map(parseCount);
  if (a2 === undefined || rest.length > 0) throw new InvalidArgumentError('Give a1,a2 or a1,a2,k1,k2.');
  return { a1, a2, k1, k2 };
}

export function queueOption(): Option {
  return new Option('--queue <name>', 'keeps apart scans that share a Redis').default('ragward');
}
