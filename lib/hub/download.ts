import { createHash, randomUUID } from 'node:crypto';
import { createWriteStream, existsSync, readFileSync } from 'node:fs';
import { mkdir, rename, rm, symlink } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { EnvHttpProxyAgent, fetch, type Response } from 'undici';
import writeFileAtomic from 'write-file-atomic';
import { messageOf, RagwardError } from '../errors.js';
import { startProgress } from '../progress.js';
import { hubHome } from '../setup/locations.js';

export interface Download {
  id: string;
  file: string;
  /** The model's folder in the cache. */
  folder: string;
  commit: string | undefined;
  signal?: AbortSignal;
}

const MEGABYTE = 1e6;
const MOST_REDIRECTS = 8;

/** Fetches one file into the cache. Undefined when the model has no such file. */
export async function download(request: Download): Promise<string | undefined> {
  const dispatcher = new EnvHttpProxyAgent();
  try {
    return await fetchIntoCache(request, dispatcher);
  } catch (cause) {
    request.signal?.throwIfAborted();
    if (cause instanceof RagwardError) throw cause;
    const reason = messageOf((cause as Error).cause ?? cause);
    throw new RagwardError(
      'MODEL',
      `Could not download ${request.file} of ${request.id}: ${reason}. Check the network, HTTPS_PROXY and HF_ENDPOINT, or give a folder.`,
      { cause },
    );
  } finally {
    await dispatcher.destroy();
  }
}

async function fetchIntoCache(request: Download, dispatcher: EnvHttpProxyAgent): Promise<string | undefined> {
  const { file, folder } = request;
  // The file is described by HEAD, as for Python's client: some mirrors send those headers on nothing else.
  const { response: head, header } = await follow('HEAD', request, dispatcher);
  if (head.status === 404) {
    if (request.commit) await write(join(folder, '.no_exist', request.commit, file), '');
    return undefined;
  }
  checkStatus(head, request);
  const commit = request.commit ?? header('x-repo-commit');
  const etag = (header('x-linked-etag') ?? header('etag'))?.replace(/^W\/|"/g, '');
  // Both become file names.
  if (!commit || !etag || !/^[\w-]+$/.test(commit + etag)) {
    throw new Error('the answer lacks the commit and ETag headers that the Hub sends');
  }
  const blob = join(folder, 'blobs', etag);
  const pointer = join(folder, 'snapshots', commit, file);
  const { response } = await follow('GET', { ...request, commit }, dispatcher);
  checkStatus(response, request);
  await save(response, blob, file, /^[0-9a-f]{64}$/.test(etag) ? etag : undefined);
  await mkdir(dirname(pointer), { recursive: true });
  const link = `${pointer}.${randomUUID()}`;
  await symlink(relative(dirname(pointer), blob), link);
  await rename(link, pointer);
  if (!request.commit) await write(join(folder, 'refs', 'main'), commit);
  return pointer;
}

function checkStatus({ ok, status }: Response, { id, file }: Download): void {
  if (ok) return;
  const cure = [401, 403].includes(status)
    ? 'Check the id. A gated or private model needs HF_TOKEN, from an account that may read it.'
    : 'Try again later.';
  throw new RagwardError('MODEL', `The Hub answered ${status} for ${file} of ${id}. ${cure}`);
}

/** Redirects are followed here because the Hub names the commit and checksum on the first hop alone. */
async function follow(
  method: 'HEAD' | 'GET',
  { id, file, commit, signal }: Download,
  dispatcher: EnvHttpProxyAgent,
): Promise<{ response: Response; header(name: string): string | undefined }> {
  const endpoint = (process.env.HF_ENDPOINT || 'https://huggingface.co').replace(/\/+$/, '');
  let url = new URL(`${endpoint}/${id}/resolve/${commit ?? 'main'}/${file}`);
  const hub = url.origin;
  const secret = token();
  const hops: Response[] = [];
  while (hops.length < MOST_REDIRECTS) {
    const headers: Record<string, string> = { 'user-agent': 'ragward', 'accept-encoding': 'identity' };
    if (secret && url.origin === hub) headers.authorization = `Bearer ${secret}`;
    const response = await fetch(url, { method, headers, redirect: 'manual', dispatcher, signal });
    hops.push(response);
    const location = response.headers.get('location');
    if (!location) {
      const header = (name: string): string | undefined =>
        hops.find((hop) => hop.headers.has(name))?.headers.get(name) ?? undefined;
      return { response, header };
    }
    await response.body?.cancel();
    url = new URL(location, url);
  }
  throw new Error('too many redirects');
}

function token(): string | undefined {
  const stored = join(hubHome(), 'token');
  return process.env.HF_TOKEN || (existsSync(stored) ? readFileSync(stored, 'utf8').trim() : undefined);
}

/** The blob gets its name only when it is whole. */
async function save(response: Response, blob: string, label: string, sha256: string | undefined): Promise<void> {
  const partial = `${blob}.${randomUUID()}.incomplete`;
  const megabytes = Math.floor(Number(response.headers.get('content-length')) / MEGABYTE);
  const progress = megabytes >= 5 ? startProgress(`${label} (MB)`, megabytes) : undefined;
  const hash = createHash('sha256');
  async function* counted(): AsyncGenerator<Uint8Array> {
    let bytes = 0;
    for await (const chunk of response.body ?? []) {
      hash.update(chunk);
      progress?.advance(Math.floor((bytes + chunk.length) / MEGABYTE) - Math.floor(bytes / MEGABYTE));
      bytes += chunk.length;
      yield chunk;
    }
  }
  try {
    await mkdir(dirname(blob), { recursive: true });
    await pipeline(counted, createWriteStream(partial, { flush: true }));
    if (sha256 && hash.digest('hex') !== sha256) throw new Error('its checksum is wrong');
    await rename(partial, blob);
  } finally {
    progress?.stop();
    await rm(partial, { force: true });
  }
}

async function write(path: string, text: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  await writeFileAtomic(path, text);
}
