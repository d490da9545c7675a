import { type Command, InvalidArgumentError, Option } from 'commander';
import type { ModelOptions } from '../runtime/options.js';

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
