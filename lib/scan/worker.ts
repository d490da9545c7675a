import { setTimeout } from 'node:timers/promises';
import type { Detector } from '../detector/detector.js';
import type { Scan } from '../detector/types.js';
import { RagwardError } from '../errors.js';
import { bullmq, connect, identityOf, namesFor } from './redis.js';

const CHECK_MS = 500;
/** A job whose worker died is redone within about this long. */
const LOCK_MS = 8000;

export interface Service {
  url: string;
  queue: string;
  signal: AbortSignal;
  warn(message: string): void;
}

/** Scans batches until `signal` fires. It rejects when the only scan on the queue wants another model or threshold. */
export async function serve(detector: Detector, { url, queue, signal, warn }: Service): Promise<void> {
  const { Worker } = bullmq();
  const redis = await connect(url, warn);
  const identity = identityOf(detector);
  const names = namesFor(queue, identity);
  const worker = new Worker<string[], Scan[]>(names.jobs, ({ data }) => detector.scan(data), {
    connection: redis,
    concurrency: 2,
    lockDuration: LOCK_MS,
    stalledInterval: LOCK_MS / 4,
    maxStalledCount: 20,
  });
  worker.on('error', () => {}); // the connection reports these
  warn(`serving scans with ${identity}.`);
  try {
    for (; !signal.aborted; await setTimeout(CHECK_MS)) {
      const [own, latest] = redis.status === 'ready' ? await redis.mget(names.own, names.latest) : [];
      if (latest && latest !== identity && !own) {
        throw new RagwardError(
          'MODEL',
          `This worker is refused: it has ${identity}, and the scan wants ${latest}. Start it with the scan's --model and --threshold, or use another --queue.`,
        );
      }
    }
  } finally {
    await worker.close(redis.status !== 'ready');
    redis.disconnect();
  }
}
