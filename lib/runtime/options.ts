import { invalid } from '../errors.js';
import { checkChoice, checkCount } from '../validate.js';
import type { Limits } from './limits.js';

export type Precision = 'fp32' | 'bf16' | 'int8';

export interface ModelOptions {
  /** A Hugging Face id or a folder. */
  model?: string;
  /** `auto` takes a GPU when the CUDA libraries and a device are there. */
  device?: 'auto' | 'cpu' | 'cuda' | `cuda:${number}`;
  /** `auto` is the fastest that this hardware runs with the same verdicts. */
  precision?: 'auto' | Precision;
  /** Default: the cores that this process may use. */
  threads?: number;
  limits?: Limits;
}

export const MODEL_OPTION_KEYS = ['model', 'device', 'precision', 'threads', 'limits'] as const;

export function checkModelOptions({ model, device, precision, threads }: ModelOptions): void {
  if (model !== undefined && (typeof model !== 'string' || model === '')) {
    throw invalid('model', 'a Hugging Face id or a folder', model);
  }
  if (device !== undefined && !/^(auto|cpu|cuda(:\d{1,2})?)$/.test(device)) {
    throw invalid('device', "'auto', 'cpu', 'cuda' or 'cuda:N'", device);
  }
  if (precision !== undefined) checkChoice('precision', precision, ['auto', 'fp32', 'bf16', 'int8']);
  if (threads !== undefined) checkCount('threads', threads);
}
