import { messageOf } from '../errors.js';
import { findHeader, readRecords } from '../files/csv.js';
import { sameColumn } from '../files/row.js';
import { CSV_EXTENSIONS, JSON_LINES_EXTENSIONS, parseJson } from '../files/rows.js';
import { extension, fileError, readChunks, readLines, STANDARD_INPUT } from '../files/text.js';
import { TEXT_COLUMNS } from '../files/texts.js';
import { walk } from '../files/walk.js';
import { mapStrings } from '../json-strings.js';
import { blocks, countLineBreaks, isMute } from '../text.js';

/** A text file, a line of JSON Lines or a row of CSV. */
export interface Source {
  file: string;
  line: number;
  id?: string;
}

/** Some text of a document. The pieces of one document come together, and share their `source` object. */
export interface Piece {
  source: Source;
  text: string;
  /** The column or JSONPath that it is from. */
  field?: string;
  /** Where it starts in its field, or in its text file; and in a text file, on which line. */
  offset: number;
  firstLine?: number;
}

export interface Unread {
  file: string;
  error: string;
}

export const PIECE_CHARS = 60_000;
/** Enough that an instruction cut by one piece's end is whole in the next. */
const OVERLAP_CHARS = 1200;

/** Streams everything under the paths. What cannot be read is given as such, and the rest still follows. */
export async function* readCorpus(
  paths: readonly string[],
  fields: readonly string[] | undefined,
): AsyncGenerator<Piece | Unread> {
  for await (const { path, error } of walk(paths)) {
    try {
      if (error) throw error;
      if (CSV_EXTENSIONS.includes(extension(path))) yield* readTable(path, fields);
      else if (path === STANDARD_INPUT || JSON_LINES_EXTENSIONS.includes(extension(path)))
        yield* readJsonLines(path, fields);
      else yield* readPlain(path);
    } catch (failure) {
      yield { file: path, error: messageOf(failure) };
    }
  }
}

/** A PDF or an archive holds text that a loader would extract and we would not see. */
function checkIsText(path: string, text: string): void {
  if (text.includes('\0') || text.startsWith('%PDF-'))
    throw fileError(path, undefined, 'it is not text. Extract its text first, and scan that.');
}

function* piecesOf(source: Source, text: string, field?: string): Generator<Piece> {
  for (const { start, end } of blocks(text, PIECE_CHARS)) {
    const offset = Math.max(0, start - OVERLAP_CHARS);
    yield { source, field, offset, text: text.slice(offset, end) };
  }
}

async function* readPlain(file: string): AsyncGenerator<Piece> {
  const source = { file, line: 1 };
  let [text, offset, firstLine] = ['', 0, 1];
  for await (const chunk of readChunks(file)) {
    checkIsText(file, chunk);
    text += chunk;
    while (text.length > PIECE_CHARS) {
      const [{ end }] = blocks(text, PIECE_CHARS);
      yield { source, offset, firstLine, text: text.slice(0, end) };
      const next = end - OVERLAP_CHARS;
      [text, offset, firstLine] = [text.slice(next), offset + next, firstLine + countLineBreaks(text, 0, next)];
    }
  }
  yield { source, offset, firstLine, text };
}

/** A row with nothing to scan still counts as a document. */
function* readFields(source: Source, values: [field: string, text: string][]): Generator<Piece> {
  const telling = values.filter(([, text]) => !isMute(text));
  if (telling.length === 0) yield { source, offset: 0, text: '' };
  for (const [field, text] of telling) yield* piecesOf(source, text, field);
}

function wanted(fields: readonly string[] | undefined, name: string): boolean {
  return !fields || fields.some((field) => sameColumn(field, name));
}

async function* readJsonLines(file: string, fields: readonly string[] | undefined): AsyncGenerator<Piece | Unread> {
  let line = 0;
  for await (const lines of readLines(file)) {
    for (const text of lines) {
      line++;
      if (text.trim() === '') continue;
      try {
        const row = parseJson(file, line, text.trim());
        const entries = Object.entries(row ?? {});
        const chosen = fields ? Object.fromEntries(entries.filter(([name]) => wanted(fields, name))) : row;
        if (fields && Object.keys(chosen as object).length === 0)
          throw fileError(file, line, `it has no field named ${fields.join(' or ')}.`);
        const values: [string, string][] = [];
        mapStrings(chosen, (value, path) => {
          values.push([path().replace(/^\$\./, ''), value]);
          return value;
        });
        const id = entries.find(([name, value]) => sameColumn(name, 'id') && typeof value !== 'object')?.[1];
        yield* readFields({ file, line, id: id?.toString() }, values);
      } catch (failure) {
        yield { file, error: messageOf(failure) };
      }
    }
  }
}

/** Every cell is read, a title's and the header's too; the header only lends its names. */
async function* readTable(file: string, fields: readonly string[] | undefined): AsyncGenerator<Piece> {
  const header = await findHeader(file, fields ?? [...TEXT_COLUMNS, 'id', 'title']);
  if (fields && !header) throw fileError(file, undefined, `it has no column named ${fields.join(' or ')}.`);
  // With no known heading the delimiter is unknown too, and a wrong guess would cut sentences up.
  if (!header) return yield* readPlain(file);
  let names: string[] = [];
  for await (const { cells, line } of readRecords(file, { ...header, line: 1 })) {
    checkIsText(file, cells.join());
    if (line <= header.line) {
      names = cells.map((cell) => cell.trim());
      if (!fields && !names.every(isMute)) yield* readFields({ file, line }, [['heading', cells.join(' ')]]);
      continue;
    }
    const values = cells.map((cell, i): [string, string] => [names[i] || `column ${i + 1}`, cell]);
    const id = values.find(([name]) => sameColumn(name, 'id'))?.[1];
    yield* readFields(
      { file, line, id },
      values.filter(([name], i) => i >= names.length || wanted(fields, name)),
    );
  }
}
