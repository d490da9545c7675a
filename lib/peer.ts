import { RagwardError } from './errors.js';

/** Loads an optional peer dependency, or says how to get it. */
export function requirePeer<T>(name: string, purpose: string, install = name): T {
  try {
    return require(name);
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code !== 'MODULE_NOT_FOUND') throw cause;
    throw new RagwardError('SETUP', `${purpose} needs the ${name} package. Run \`npm install ${install}\`.`, { cause });
  }
}
