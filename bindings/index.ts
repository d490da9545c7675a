import { existsSync } from 'node:fs';
import { messageOf, RagwardError } from '../lib/errors.js';
import { addonFile } from '../lib/setup/locations.js';
import { checkPlatform } from '../lib/setup/platform.js';
import type { Addon } from './native.js';

let loaded: Addon | undefined;

/** The addon, loaded on first use. */
export function addon(): Addon {
  if (loaded) return loaded;
  const file = addonFile();
  const module = { exports: {} as Addon };
  try {
    process.dlopen(module, file);
  } catch (cause) {
    checkPlatform();
    const problem = existsSync(file)
      ? `did not load (${messageOf(cause)})`
      : `is not set up: ${file} is missing. Install scripts may be off, or RAGWARD_HOME or LIBTORCH may have changed`;
    throw new RagwardError('SETUP', `The native core ${problem}. Run \`npx ragward setup\`.`, { cause });
  }
  loaded = module.exports;
  process.on('exit', loaded.stopAll);
  return loaded;
}
