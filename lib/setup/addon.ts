import { existsSync } from 'node:fs';
import { copyFile, mkdir, rename, rm, symlink } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { addonFile, home, libtorchFolder, packageRoot, prebuiltFile, sanitised, shortDigest } from './locations.js';
import { announce, requireTool, runTool } from './tools.js';

/** Puts the addon, prebuilt or compiled, beside a link to libtorch. The caller holds the set-up lock. */
export async function ensureAddon(): Promise<void> {
  const file = addonFile();
  if (existsSync(file)) return;
  const source = existsSync(prebuiltFile()) ? prebuiltFile() : await compile();
  const folder = dirname(file);
  const link = join(folder, 'libtorch');
  await mkdir(folder, { recursive: true });
  await rm(link, { force: true, recursive: true });
  await symlink(process.env.LIBTORCH ? libtorchFolder() : relative(folder, libtorchFolder()), link);
  await copyFile(source, `${file}.part`);
  await rename(`${file}.part`, file);
}

async function compile(): Promise<string> {
  requireTool('cmake');
  requireTool('compiler');
  const root = packageRoot();
  // In a clone the build is kept, so that an edit recompiles only what it touched, and warnings are errors.
  const isClone = existsSync(join(root, 'lib'));
  const out = join(home(), 'builds', shortDigest(root, libtorchFolder(), String(sanitised())));
  announce('compiling the native core (about two minutes)');
  await runTool('compile the native core', process.execPath, [
    require.resolve('cmake-js/bin/cmake-js'),
    ...['build', '--directory', root, '--out', out, '--log-level', 'warn'],
    ...['--parallel', String(Math.min(8, availableParallelism()))],
    `--CDLIBTORCH=${libtorchFolder()}`,
    `--CDRAGWARD_STRICT=${isClone && process.env.CI ? 'ON' : 'OFF'}`,
    `--CDRAGWARD_SANITIZE=${sanitised() ? 'ON' : 'OFF'}`,
  ]);
  const built = join(home(), 'builds', 'ragward.node');
  await copyFile(join(out, 'Release', 'ragward.node'), built);
  if (!isClone) await rm(out, { recursive: true });
  return built;
}
