import { Presets, SingleBar } from 'cli-progress';

export interface Progress {
  advance(amount?: number, note?: string): void;
  stop(): void;
}

/** A progress bar on standard error; a line every ten seconds when that is not a terminal. */
export function startProgress(label: string, total?: number): Progress {
  const bar = new SingleBar(
    {
      format:
        total === undefined
          ? '{value} {label} {note}'
          : '{label} {bar} {percentage}% | {value}/{total} | {eta_formatted} left {note}',
      etaBuffer: 200,
      stream: process.stderr,
      barsize: 24,
      noTTYOutput: true,
      notTTYSchedule: 10_000,
    },
    Presets.shades_classic,
  );
  bar.start(total ?? Number.MAX_SAFE_INTEGER, 0, { label, note: '' });
  return { advance: (amount = 1, note = '') => bar.increment(amount, { note }), stop: () => bar.stop() };
}
