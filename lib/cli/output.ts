import Table from 'cli-table3';

/** Exit codes of every command. */
export const EXIT = { clean: 0, found: 1, error: 2 } as const;

/** Spells out control and invisible characters, so that users' text cannot drive or deceive a terminal. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (character) =>
    character === '\n' ? '\\n' : `\\u{${character.codePointAt(0)?.toString(16)}}`,
  );
}

export function print(line: string): void {
  process.stdout.write(`${line}\n`);
}

/** One object a line. JSON leaves C1 controls raw, and some terminals obey them. */
export function printJson(value: unknown): void {
  print(JSON.stringify(value).replace(/[\u007f-\u009f\u2028\u2029]/g, escapeUnit));
}

function escapeUnit(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

export function printTable(head: string[], rows: (string | number)[][]): void {
  const table = new Table({ head: head.map(printable), style: { head: [], border: [], compact: true } });
  for (const row of rows) table.push(row.map((cell) => printable(String(cell))));
  print(table.toString());
}

export function percent(share: number | null | undefined): string {
  return share === null || share === undefined ? '–' : `${(100 * share).toFixed(1)}%`;
}
