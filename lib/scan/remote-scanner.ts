import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import type { Scan } from '../detector/types.js';
import { RagwardError } from '../errors.js';
import { bullmq, connect, namesFor } from './redis.js';
import type { Scanner } from './scan.js';

const POLL_MS = 100;
const ANNOUNCE_MS = 1000;
const PATIENCE_MS = 10_000;
/** What an interrupted scan leaves in Redis, which holds its text, goes after this. */
const KEEP = { age: 600 };

export interface Remote {
  url: string;
  queue: string;
  identity: string;
  concurrency: number;
  warn(message: string): void;
}

/**
 * Hands batches to `ragward worker` processes. The scan owns each batch until it has the result: BullMQ redoes the
 * job of a worker that died, and a job that Redis forgot is sent again. So Redis needs no persistence.
 */
export async function remoteScanner({
  url,
  queue: name,
  identity,
  concurrency,
  warn,
}: Remote): Promise<Scanner & { close(): Promise<void> }> {
  const { Queue } = bullmq();
  const redis = await connect(url, warn);
  const names = namesFor(name, identity);
  const queue = new Queue<string[], Scan[]>(names.jobs, { connection: redis });
  queue.on('error', () => {}); // the connection reports these
  let lastResult = Date.now();
  const announce = (): void => {
    for (const key of [names.own, names.latest]) redis.set(key, identity, 'PX', 3 * ANNOUNCE_MS).catch(() => {});
    if (Date.now() - lastResult < PATIENCE_MS) return;
    lastResult = Date.now();
    warn(`waiting for a \`ragward worker\` with ${identity}.`);
  };
  announce();
  const timer = setInterval(announce, ANNOUNCE_MS);
  let closed = false;

  return {
    identity,
    concurrency,
    async scan(texts) {
      const jobId = randomUUID();
      for (; !closed; await setTimeout(POLL_MS)) {
        const state = await queue.getJobState(jobId);
        if (state === 'unknown')
          await queue.add('scan', texts, { jobId, attempts: 3, removeOnComplete: KEEP, removeOnFail: KEEP });
        const job = state === 'completed' || state === 'failed' ? await queue.getJob(jobId) : undefined;
        if (!job) continue;
        await queue.remove(jobId);
        if (job.returnvalue?.length !== texts.length)
          throw new RagwardError('MODEL', `A worker could not scan a batch: ${job.failedReason}`);
        lastResult = Date.now();
        return job.returnvalue;
      }
      throw new RagwardError('CLOSED', 'The scan has ended.');
    },
    async close() {
      closed = true;
      clearInterval(timer);
      await queue.close();
      redis.disconnect();
    },
  };
}
