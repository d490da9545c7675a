import { Command } from 'commander';
import { serve } from '../scan/worker.js';
import { type DetectorFlags, queueOption, usingDetector, withDetectorFlags } from './flags.js';
import { warn } from './output.js';

interface Flags extends DetectorFlags {
  redis: string;
  queue: string;
}

function run(flags: Flags): Promise<void> {
  const stop = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM']) process.once(name, () => stop.abort());
  return usingDetector(flags, (detector) =>
    serve(detector, { url: flags.redis, queue: flags.queue, signal: stop.signal, warn }),
  );
}

export const command = withDetectorFlags(new Command('worker'))
  .description('serve a distributed scan')
  .requiredOption('--redis <url>', 'the Redis that the scan uses')
  .addOption(queueOption())
  .action(run);
