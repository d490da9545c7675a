import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';

export const LIBTORCH_VERSION = '2.16.0';

export function packageRoot(): string {
  return dirname(require.resolve('ragward/package.json'));
}

function userCache(): string {
  return process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
}

/** Everything that set-up writes. Links inside it are relative, so it can be moved. */
export function home(): string {
  return resolve(process.env.RAGWARD_HOME || join(userCache(), 'ragward'));
}

/** The cache that Hugging Face's own libraries use, unless `RAGWARD_HOME` is set. */
export function hubCache(): string {
  const { RAGWARD_HOME, HF_HUB_CACHE } = process.env;
  if (RAGWARD_HOME) return join(home(), 'hub');
  return HF_HUB_CACHE || join(hubHome(), 'hub');
}

export function hubHome(): string {
  return process.env.HF_HOME || join(userCache(), 'huggingface');
}

/** Laid out like Python's site-packages, since PyTorch's libraries find NVIDIA's by relative path. */
export function wheelsFolder(): string {
  return join(home(), `libtorch-${LIBTORCH_VERSION}`);
}

/** The folder with `include/` and `lib/`. */
export function libtorchFolder(): string {
  return resolve(process.env.LIBTORCH || join(wheelsFolder(), 'torch'));
}

export function cudaLibrary(): string {
  return join(libtorchFolder(), 'lib', 'libtorch_cuda.so');
}

export function shortDigest(...parts: (string | Buffer)[]): string {
  const hash = createHash('sha256');
  for (const part of parts) hash.update(part);
  return hash.digest('hex').slice(0, 12);
}

let buildName: string | undefined;

/** Names the addon for its sources and its libtorch, so that a stale build is never loaded. */
export function addonName(): string {
  if (buildName) return buildName;
  const root = packageRoot();
  const sources = readdirSync(join(root, 'native'), { recursive: true, encoding: 'utf8' })
    .filter((name) => /\.(h|cpp)$/.test(name))
    .sort()
    .map((name) => join('native', name));
  const contents = ['CMakeLists.txt', ...sources].map((name) => readFileSync(join(root, name)));
  const libtorch = process.env.LIBTORCH ? libtorchFolder() : LIBTORCH_VERSION;
  buildName = `ragward-${shortDigest(libtorch, ...contents)}${sanitised() ? '-asan' : ''}`;
  return buildName;
}

export function sanitised(): boolean {
  return process.env.RAGWARD_SANITIZE === '1';
}

export function addonFile(): string {
  return join(home(), 'addons', addonName(), 'ragward.node');
}

export function prebuiltFile(): string {
  return join(packageRoot(), 'prebuilds', `${process.platform}-${process.arch}`, `${addonName()}.node`);
}

/** Journals of interrupted commands. Not under `home()`, which may be read-only. */
export function runsFolder(): string {
  return join(process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state'), 'ragward');
}
