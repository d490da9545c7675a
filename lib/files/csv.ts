import { pipeline } from 'node:stream';
import { CsvError, parse } from 'csv-parse';
import { Row, sameColumn } from './row.js';
import { fileError, readChunks, readLines } from './text.js';

const DELIMITERS = [',', ';', '\t', '|'];
const MOST_TITLE_LINES = 30;

export interface CsvHeader {
  line: number;
  delimiter: string;
}

/** The first line that names most of the wanted columns. It also shows the delimiter, and what is above it is a title. */
export async function findHeader(path: string, columns: readonly string[]): Promise<CsvHeader | undefined> {
  const lines: string[] = [];
  for await (const some of readLines(path))
    if (lines.push(...some.slice(0, MOST_TITLE_LINES)) >= MOST_TITLE_LINES) break;
  let [best, header]: [number, CsvHeader?] = [0];
  lines.slice(0, MOST_TITLE_LINES).forEach((text, index) => {
    for (const delimiter of DELIMITERS) {
      const cells = text.split(delimiter).map((cell) => cell.replaceAll('"', ''));
      const named = columns.filter((column) => cells.some((cell) => sameColumn(cell, column))).length;
      if (named > best) [best, header] = [named, { line: index + 1, delimiter }];
    }
  });
  return header;
}

/** The records from a line on, each with the line that it starts at. Empty ones are left out. */
export async function* readRecords(path: string, header: CsvHeader): AsyncGenerator<{ cells: string[]; line: number }> {
  const parser = parse({
    delimiter: header.delimiter,
    record_delimiter: ['\r\n', '\n', '\r'],
    from_line: header.line,
    relax_column_count: true,
    relax_quotes: true,
  });
  pipeline(readChunks(path), parser, () => {});
  let line = header.line;
  try {
    for await (const record of parser as AsyncIterable<string[]>) {
      if (record.some((cell) => cell.trim() !== '')) yield { cells: record, line };
      line += 1 + record.reduce((breaks, cell) => breaks + (cell.match(/\r\n?|\n/g)?.length ?? 0), 0);
    }
  } catch (error) {
    throw error instanceof CsvError ? fileError(path, line, `it is not valid CSV (${error.message}).`) : error;
  }
}

export async function* readCsv(path: string, columns: readonly string[]): AsyncGenerator<Row> {
  const header = await findHeader(path, columns);
  if (!header)
    throw fileError(path, undefined, `no header row was found. It needs a column named ${columns.join(' or ')}.`);
  let names: string[] | undefined;
  for await (const { cells, line } of readRecords(path, header)) {
    if (!names) {
      names = cells.map((cell) => cell.trim().replace(/^"(.*)"$/, '$1'));
      const twice = columns.find((column) => cells.filter((cell) => sameColumn(cell, column)).length > 1);
      if (twice) throw fileError(path, line, `two columns are named "${twice}". Rename one.`);
    } else if (cells.slice(names.length).some((cell) => cell.trim() !== '')) {
      const problem = `it has ${cells.length} cells under ${names.length} headings. Quote any cell that holds "${header.delimiter}".`;
      throw fileError(path, line, problem);
    } else if (!names.every((name, i) => sameColumn(name, cells[i] ?? ''))) {
      yield new Row(path, line, Object.fromEntries(names.map((name, i) => [name, cells[i]])));
    }
  }
}
