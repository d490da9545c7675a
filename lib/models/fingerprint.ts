import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { shortDigest } from '../setup/locations.js';
import type { Checkpoint } from './checkpoint.js';

/** Names a model by its weights, wherever they lie, and by whatever else decides its scores. */
export async function fingerprint(
  checkpoint: Checkpoint,
  settings: unknown = null,
  files: string[] = [],
): Promise<string> {
  const digests = await Promise.all([...(await checkpoint.weightFiles()).toSorted(), ...files].map(sha256));
  return shortDigest(...digests, JSON.stringify(settings));
}

async function sha256(file: string): Promise<string> {
  // The Hub's cache names a large file by its checksum.
  const named = /\/blobs\/([0-9a-f]{64})$/.exec(await realpath(file));
  if (named) return named[1];
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(file, { highWaterMark: 1 << 20 })) hash.update(chunk);
  return hash.digest('hex');
}
