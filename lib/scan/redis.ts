import type { Redis } from 'ioredis';
import type { Detector } from '../detector/detector.js';
import { messageOf, RagwardError } from '../errors.js';
import { requirePeer } from '../peer.js';
import { shortDigest } from '../setup/locations.js';

const PURPOSE = 'A distributed scan';
const INSTALL = 'bullmq ioredis';

export function bullmq(): typeof import('bullmq') {
  return requirePeer('bullmq', PURPOSE, INSTALL);
}

/** What a scan and its workers must agree on. */
export function identityOf({ fingerprint, threshold }: Detector): string {
  return `model ${fingerprint} at threshold ${threshold}`;
}

/** Each identity has a queue of its own, so a worker can never take a job that is meant for another model. */
export function namesFor(queue: string, identity: string): { jobs: string; own: string; latest: string } {
  const jobs = `${queue}-${shortDigest(identity)}`;
  return { jobs, own: `${jobs}:scanning`, latest: `${queue}:scanning` };
}

/** Fails at once if Redis is not there. After that, commands wait while it reconnects. */
export async function connect(url: string, onTrouble: (message: string) => void): Promise<Redis> {
  const { Redis: Client } = requirePeer<typeof import('ioredis')>('ioredis', PURPOSE, INSTALL);
  const redis = new Client(url, { maxRetriesPerRequest: null, lazyConnect: true });
  let [problem, up] = ['', false];
  redis.on('ready', () => {
    up = true;
  });
  redis.on('error', (error) => {
    problem = messageOf(error);
    if (up) onTrouble(`lost Redis (${problem}); waiting for it.`);
    up = false;
  });
  try {
    await redis.connect();
    return redis;
  } catch (cause) {
    redis.disconnect();
    const { host, port } = redis.options;
    throw new RagwardError(
      'SETUP',
      `Could not reach Redis at ${host}:${port} (${problem || messageOf(cause)}). Start it, or check --redis.`,
      { cause },
    );
  }
}
