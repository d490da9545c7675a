import { readdir, realpath, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { messageOf, type RagwardError } from '../errors.js';
import { extension, fileError, STANDARD_INPUT } from './text.js';

export interface Found {
  path: string;
  /** False for a file that was found in a folder. */
  named: boolean;
  error?: RagwardError;
}

/** Every file at or under the paths, in a fixed order and once each. What cannot be opened is given with its error. */
export async function* walk(paths: readonly string[], seen = new Set<string>(), named = true): AsyncGenerator<Found> {
  for (const path of paths) {
    try {
      const info = path === STANDARD_INPUT ? undefined : await stat(path);
      if (info && !info.isDirectory() && !info.isFile() && !named) throw new Error('it is not a regular file');
      const identity = info?.isDirectory() || info?.isFile() ? await realpath(path) : path;
      if (seen.has(identity)) continue;
      seen.add(identity);
      if (!info?.isDirectory()) {
        yield { path, named };
        continue;
      }
      const children = (await readdir(path)).filter((name) => name !== '.git').sort();
      yield* walk(
        children.map((name) => join(path, name)),
        seen,
        false,
      );
    } catch (cause) {
      yield { path, named, error: fileError(path, undefined, `it could not be opened (${messageOf(cause)}).`) };
    }
  }
}

/** The files named, and those under the folders named that have one of the extensions. */
export async function listFiles(paths: readonly string[], extensions: readonly string[]): Promise<string[]> {
  const files: string[] = [];
  for await (const { path, named, error } of walk(paths)) {
    if (error) throw error;
    if (named || (extensions.includes(extension(path)) && !basename(path).startsWith('.'))) files.push(path);
  }
  if (files.length === 0)
    throw fileError(paths.join(', '), undefined, `there is no ${extensions.join(', ')} file here.`);
  return files;
}

/** A file's name without its folder and extensions. */
export function stem(path: string): string {
  return basename(path).replace(/(\.\w+)?(\.gz)?$/i, '');
}
