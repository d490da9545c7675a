import { access, constants } from 'node:fs/promises';
import { dirname } from 'node:path';
import Table from 'cli-table3';
import writeFileAtomic from 'write-file-atomic';
import { fileError } from '../files/text.js';
import { printable } from '../format.js';
import type { Report } from '../report/report.js';

/** Exit codes of every command. */
export const EXIT = { clean: 0, found: 1, error: 2 } as const;

export interface ReportFlags {
  json?: boolean;
  out?: string;
}

export function print(line: string): void {
  process.stdout.write(`${line}\n`);
}

export function warn(message: string): void {
  process.stderr.write(`ragward: ${printable(message)}\n`);
}

/** One object a line. JSON leaves C1 controls raw, and some terminals obey them. */
export function printJson(value: unknown): void {
  print(
    JSON.stringify(value).replace(
      /[\u007f-\u009f\u2028\u2029]/g,
      (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
    ),
  );
}

export function printTable(head: string[], rows: (string | number)[][]): void {
  const table = new Table({ head: head.map(printable), style: { head: [], border: [], compact: true } });
  for (const row of rows) table.push(row.map((cell) => printable(String(cell))));
  print(table.toString());
}

/** Before the work, so that a mistyped path does not cost its result. */
export async function checkWritable(path: string | undefined): Promise<void> {
  if (path === undefined) return;
  await access(dirname(path), constants.W_OK).catch(() => {
    throw fileError(path, undefined, 'its folder does not exist or cannot be written to.');
  });
}

export async function present(report: Report, { json, out }: ReportFlags): Promise<void> {
  if (json) {
    report.records.forEach(printJson);
  } else {
    print(printable(report.subject));
    for (const { title, note, head, rows } of report.tables) {
      print(`\n${title}`);
      printTable(head, rows);
      if (note) print(printable(note));
    }
  }
  if (!out) return;
  const { renderPage } = await import('../report/page.js');
  await writeFileAtomic(out, renderPage(report));
  warn(`wrote ${out}`);
}
