import { familySync, MUSL } from 'detect-libc';
import { RagwardError } from '../errors.js';

/** Refuses, by name, the platforms that PyTorch's Linux libraries cannot run on. */
export function checkPlatform(): void {
  const pure = '`ragward/fence` and `ragward/metrics` work anywhere.';
  if (process.platform !== 'linux') {
    throw new RagwardError('SETUP', `The native core needs Linux, not ${process.platform}. Use a container. ${pure}`);
  }
  if (familySync() === MUSL) {
    throw new RagwardError(
      'SETUP',
      `libtorch needs glibc, and this system has musl (Alpine). Use an image such as node:22-slim. ${pure}`,
    );
  }
}
