import type { Row } from './row.js';
import { ROW_EXTENSIONS, readRows } from './rows.js';
import { extension, readText, STANDARD_INPUT } from './text.js';
import { listFiles } from './walk.js';

export const TEXT_EXTENSIONS = [
  'txt',
  'text',
  'md',
  'markdown',
  'mdx',
  'rst',
  'html',
  'htm',
  'xml',
  'yaml',
  'yml',
  'eml',
  'log',
];
export const TEXT_COLUMNS = ['text', 'content', 'pageContent', 'document', 'prompt', 'query', 'body'];

export interface OwnText {
  text: string;
  file: string;
  /** Absent for a plain text file. */
  row?: Row;
}

export function textOf(row: Row): string {
  return row.text(TEXT_COLUMNS.find((column) => row.has(column)) ?? 'text');
}

/** A user's own texts: the rows of data files, and plain files whole or, with `perLine`, a line at a time. */
export async function* readTexts(paths: readonly string[], perLine = false): AsyncGenerator<OwnText> {
  for (const file of await listFiles(paths, [...ROW_EXTENSIONS, ...TEXT_EXTENSIONS])) {
    if (file !== STANDARD_INPUT && !ROW_EXTENSIONS.includes(extension(file))) {
      const whole = await readText(file);
      for (const text of perLine ? whole.split(/\r\n?|\n/) : [whole]) if (text.trim()) yield { text, file };
    } else {
      for await (const row of readRows(file, TEXT_COLUMNS))
        if (textOf(row).trim()) yield { text: textOf(row), file, row };
    }
  }
}
