import { invalid, RagwardError } from '../errors.js';
import { checkChoice, checkOptions, checkString } from '../validate.js';
import { MarkerStripper } from './marker-stripper.js';
import { checkSeparators, type Separators } from './separators.js';

export interface LeakOptions {
  /** `strip`, the default, removes each marker; `error` fails with the code `LEAK`. */
  action?: 'strip' | 'error';
  /** Called for each marker found. */
  onLeak?(): void;
}

/** The filter without a stream round it. */
export interface LeakScanner {
  /** Gives back what is safe to pass on so far. */
  push(chunk: string): string;
  /** Gives back what was still held. */
  end(): string;
}

export function createLeakScanner(separators: Separators, options: LeakOptions = {}): LeakScanner {
  checkSeparators('separators', separators);
  checkOptions('the leak options', options, ['action', 'onLeak']);
  const { action = 'strip', onLeak } = options;
  checkChoice('action', action, ['strip', 'error']);
  if (onLeak !== undefined && typeof onLeak !== 'function') throw invalid('onLeak', 'a function', onLeak);
  const stripper = new MarkerStripper(separators);
  let reported = 0;
  const report = (output: string): string => {
    for (; reported < stripper.found; reported++) {
      onLeak?.();
      if (action === 'error') throw new RagwardError('LEAK', 'The response repeats a fence marker. Discard it.');
    }
    return output;
  };
  return {
    push(chunk) {
      if (typeof chunk !== 'string')
        throw invalid('each chunk', 'a string (pipe bytes through a TextDecoderStream)', chunk);
      return report(stripper.push(chunk));
    },
    end: () => report(stripper.end()),
  };
}

/** Whether a response holds either marker: whole or bare, in any case, spaced or broken over lines. */
export function leaks(response: string, separators: Separators): boolean {
  checkString('response', response);
  checkSeparators('separators', separators);
  const stripper = new MarkerStripper(separators, ' ');
  stripper.push(response);
  stripper.end();
  return stripper.found > 0;
}

/** Keeps the markers out of a streamed response. It holds back only what could still become one. */
export function createLeakFilter(separators: Separators, options?: LeakOptions): TransformStream<string, string> {
  const scanner = createLeakScanner(separators, options);
  const pass = (text: string, controller: { enqueue(text: string): void }): void => {
    if (text !== '') controller.enqueue(text);
  };
  return new TransformStream<string, string>({
    transform: (chunk, controller) => pass(scanner.push(chunk), controller),
    flush: (controller) => pass(scanner.end(), controller),
  });
}

/** The same for any iterable of strings. */
export async function* filterLeaks(
  chunks: AsyncIterable<string> | Iterable<string>,
  separators: Separators,
  options?: LeakOptions,
): AsyncGenerator<string> {
  const scanner = createLeakScanner(separators, options);
  for await (const chunk of chunks) {
    const text = scanner.push(chunk);
    if (text !== '') yield text;
  }
  const rest = scanner.end();
  if (rest !== '') yield rest;
}
