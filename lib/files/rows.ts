import { stat } from 'node:fs/promises';
import { messageOf } from '../errors.js';
import { isRecord } from '../validate.js';
import { readCsv } from './csv.js';
import { Row } from './row.js';
import { extension, fileError, readLines, STANDARD_INPUT } from './text.js';

export const CSV_EXTENSIONS = ['csv', 'tsv'];
export const JSON_LINES_EXTENSIONS = ['jsonl', 'ndjson'];
export const ROW_EXTENSIONS = [...CSV_EXTENSIONS, ...JSON_LINES_EXTENSIONS, 'json'];

/** The records of a CSV, JSON Lines or JSON file. `columns` are the names that mark a CSV file's header. */
export function readRows(path: string, columns: readonly string[]): AsyncGenerator<Row> {
  return CSV_EXTENSIONS.includes(extension(path)) ? readCsv(path, columns) : readJsonRows(path);
}

export async function allRows(path: string, columns: readonly string[]): Promise<Row[]> {
  const rows: Row[] = [];
  for await (const row of readRows(path, columns)) rows.push(row);
  return rows;
}

/** One object a line; or, when the first line is not a whole object, one JSON value over the whole file. */
async function* readJsonRows(path: string): AsyncGenerator<Row> {
  let number = 0;
  let whole: string[] | undefined;
  let started = false;
  for await (const lines of readLines(path)) {
    for (const line of lines) {
      number++;
      const text = line.trim();
      if (!started && text !== '') {
        started = true;
        if (!JSON_LINES_EXTENSIONS.includes(extension(path)) && !isObject(text)) whole = [];
      }
      if (whole) whole.push(line);
      else if (text !== '') yield toRow(path, number, parseJson(path, number, text));
    }
  }
  if (!whole) return;
  for (const value of [parseJson(path, 0, whole.join('\n'))].flat()) yield toRow(path, 0, value);
}

function isObject(text: string): boolean {
  try {
    return isRecord(JSON.parse(text));
  } catch {
    return false;
  }
}

export function parseJson(path: string, line: number, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw fileError(path, line, `it is not valid JSON (${messageOf(error)}).`);
  }
}

function toRow(path: string, line: number, value: unknown): Row {
  if (!isRecord(value)) throw fileError(path, line, 'each record must be a JSON object.');
  return new Row(path, line, value);
}

/** Shows what kind of file this is. The file will be read again, which a pipe does not allow. */
export async function firstRow(path: string, columns: readonly string[]): Promise<Row> {
  if (path === STANDARD_INPUT || !(await stat(path)).isFile())
    throw fileError(path, undefined, 'this command cannot read a pipe. Save it to a file first.');
  for await (const row of readRows(path, columns)) return row;
  throw fileError(path, undefined, 'it has no rows.');
}
