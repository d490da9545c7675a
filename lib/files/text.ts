import { createReadStream } from 'node:fs';
import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { DecodeStream } from 'encoding-sniffer';
import { messageOf, RagwardError } from '../errors.js';

export const STANDARD_INPUT = '-';

/** The extension in lower case, looking past `.gz`. */
export function extension(path: string): string {
  return /\.(\w+)$/.exec(path.replace(/\.gz$/i, ''))?.[1].toLowerCase() ?? '';
}

export function fileError(path: string, line: number | undefined, problem: string): RagwardError {
  const name = path === STANDARD_INPUT ? 'standard input' : path;
  return new RagwardError('INVALID_INPUT', `${name}${line ? `, line ${line}` : ''}: ${problem}`);
}

/** Streams a file as text: gunzipped if it is named so, and UTF-8 unless a byte-order mark says otherwise. */
export async function* readChunks(path: string): AsyncGenerator<string> {
  const source: Readable = path === STANDARD_INPUT ? process.stdin : createReadStream(path);
  const decoder = new DecodeStream({ defaultEncoding: 'utf-8', maxBytes: 3 });
  pipeline([source, ...(/\.gz$/i.test(path) ? [createGunzip()] : []), decoder], () => {});
  try {
    yield* decoder.setEncoding('utf8');
  } catch (cause) {
    throw fileError(path, undefined, `it could not be read (${messageOf(cause)}).`);
  }
}

export async function readText(path: string): Promise<string> {
  let text = '';
  for await (const chunk of readChunks(path)) text += chunk;
  return text;
}

/** The lines of a file, a chunk's worth at a time. Node's readline would also break at U+2028, which JSON may hold. */
export async function* readLines(path: string): AsyncGenerator<string[]> {
  let rest = '';
  let afterReturn = false;
  for await (const chunk of readChunks(path)) {
    const lines = (afterReturn && chunk.startsWith('\n') ? chunk.slice(1) : chunk).split(/\r\n?|\n/);
    afterReturn = chunk.endsWith('\r');
    lines[0] = rest + lines[0];
    rest = lines.pop() as string;
    yield lines;
  }
  if (rest) yield [rest];
}
