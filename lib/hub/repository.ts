import { existsSync, readFileSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { RagwardError } from '../errors.js';
import { hubCache } from '../setup/locations.js';

/** The files of one model, from a folder or the Hub. */
export interface Repository {
  name: string;
  /** The file's path if it is on this machine. Never uses the network. */
  local(file: string): string | undefined;
  /** The file's path, fetching it if need be; undefined when the model has no such file. */
  fetch(file: string): Promise<string | undefined>;
}

const HUB_ID = /^\w[\w.-]*(\/\w[\w.-]*)?$/;

function ifPresent(path: string): string | undefined {
  return existsSync(path) ? path : undefined;
}

export function openRepository(model: string, signal?: AbortSignal): Repository {
  if (existsSync(model) && statSync(model).isDirectory()) {
    const local = (file: string): string | undefined => ifPresent(resolve(model, file));
    return { name: model, local, fetch: async (file) => local(file) };
  }
  if (!HUB_ID.test(model) || model.includes('..')) {
    throw new RagwardError('MODEL', `${model} is neither a folder nor a Hugging Face id. Check the path.`);
  }
  return hubRepository(model, signal);
}

/** Reads the cache that Python's `huggingface_hub` writes, and stays on the commit that it first saw. */
function hubRepository(id: string, signal?: AbortSignal): Repository {
  const folder = join(hubCache(), `models--${id.replace('/', '--')}`);
  const reference = join(folder, 'refs', 'main');
  const commit = (): string | undefined => ifPresent(reference) && readFileSync(reference, 'utf8').trim();
  const under = (kind: string, file: string): string | undefined => {
    const revision = commit();
    return revision && ifPresent(join(folder, kind, revision, file));
  };
  return {
    name: id,
    local: (file) => under('snapshots', file),
    async fetch(file) {
      const cached = under('snapshots', file);
      if (cached || under('.no_exist', file)) return cached;
      if (/^(1|true|yes|on)$/i.test(process.env.HF_HUB_OFFLINE ?? '')) {
        throw new RagwardError(
          'MODEL',
          `${file} of ${id} is not in ${hubCache()} and HF_HUB_OFFLINE is set. Run \`npx ragward setup --model ${id}\` online first.`,
        );
      }
      const { download } = await import('./download.js');
      return download({ id, file, folder, commit: commit(), signal });
    },
  };
}
