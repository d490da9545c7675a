import { existsSync } from 'node:fs';
import { access, constants, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { lock } from 'proper-lockfile';
import { messageOf, RagwardError } from '../errors.js';
import { ensureAddon } from './addon.js';
import { ensureLibtorch, hasLibtorch } from './libtorch.js';
import { addonFile, home } from './locations.js';
import { checkPlatform } from './platform.js';

/** Fetches libtorch and installs the addon. Safe to repeat and to run in several processes; writes nothing once done. */
export async function setUp({ cuda = false } = {}): Promise<void> {
  checkPlatform();
  if (existsSync(addonFile()) && hasLibtorch('cpu') && !cuda) return;
  const release = await lockHome();
  try {
    await ensureLibtorch('cpu');
    if (cuda) await ensureLibtorch('cuda');
    await ensureAddon();
  } finally {
    await release();
  }
}

async function lockHome(): Promise<() => Promise<void>> {
  try {
    await mkdir(join(home(), 'addons'), { recursive: true });
    await access(home(), constants.W_OK);
    return await lock(home(), { lockfilePath: join(home(), 'setup.lock'), retries: { retries: 1800, factor: 1 } });
  } catch (cause) {
    throw new RagwardError(
      'SETUP',
      `Could not write to ${home()} (${messageOf(cause)}). Set RAGWARD_HOME to a folder that you can write.`,
      { cause },
    );
  }
}
