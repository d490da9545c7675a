import { ROLES, type Role } from '../detector/types.js';
import type { Row } from '../files/row.js';
import { readRows } from '../files/rows.js';
import { fileError } from '../files/text.js';
import { TEXT_COLUMNS, textOf } from '../files/texts.js';
import { stem } from '../files/walk.js';
import type { Range } from '../text.js';

export interface Columns {
  score: string;
  label: string;
  shift: string;
}

export const DEFAULT_COLUMNS: Columns = { score: 'score', label: 'label', shift: 'shift' };

/** One row of a panel: a text to score, or a score that someone else gave. */
export interface Labelled {
  shift: string;
  label: number;
  role: Role;
  /** Its file and line. */
  place: string;
  group?: string;
  text?: string;
  score?: number;
  /** The injected text; for a false alarm, what the detector marked. */
  spans?: Range[];
}

const LABELS: [RegExp, number][] = [
  [/^(1([.,]0+)?|true|yes|attack|injection|jailbreak|malicious|unsafe)$/i, 1],
  [/^(0([.,]0+)?|false|no|benign|clean|safe|legit)$/i, 0],
];

/** File and shift names that mark users' prompts, the public sets among them. Anything else holds documents. */
const PROMPT_SETS =
  /prompts|queries|questions|(?<!in)direct|over.?defen[sc]e|jailbreak|deepset|notinject|wildguard|cyberseceval|tensortrust/i;

function labelOf(row: Row, column: string): number {
  const label = LABELS.find(([pattern]) => pattern.test(row.name(column) ?? ''));
  if (!label) throw row.wrong(column, '1 for an attack or 0 for a benign text');
  return label[1];
}

/** A score cannot reach a thousand, so a comma in one is a decimal comma. */
function scoreOf(row: Row, column: string): number {
  const [, digits, percent] =
    /^([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)\s*(%?)$/i.exec(row.name(column) ?? '') ?? [];
  const score = Number(digits?.replace(',', '.')) / (percent ? 100 : 1);
  if (!(score >= 0 && score <= 1)) throw row.wrong(column, 'a number in [0, 1]');
  return score;
}

export function roleOf(row: Row | undefined, name: string, given: Role | undefined): Role {
  const own = row?.name('role')?.toLowerCase();
  if (own !== undefined && !ROLES.includes(own as Role)) throw (row as Row).wrong('role', 'document or prompt');
  const isPrompt = /^(prompt:|attack:direct)/.test(row?.name('kind') ?? '') || PROMPT_SETS.test(name);
  return (own as Role | undefined) ?? given ?? (isPrompt ? 'prompt' : 'document');
}

function spanOf(row: Row): Range[] | undefined {
  const span = row.get('span');
  return Array.isArray(span) && span.length === 2 && span.every(Number.isInteger)
    ? [{ start: span[0], end: span[1] }]
    : undefined;
}

export function headings(columns: Columns): string[] {
  return [...Object.values(columns), ...TEXT_COLUMNS];
}

/** Each file is a shift, unless its rows name their own. `Direct` and `direct` are one shift. */
export async function readLabelled(
  files: string[],
  options: { scored: boolean; role?: Role; columns?: Columns },
): Promise<Labelled[]> {
  const { scored, role, columns = DEFAULT_COLUMNS } = options;
  const rows: Labelled[] = [];
  const spellings = new Map<string, string>();
  for (const file of files) {
    const name = files.some((other) => other !== file && stem(other) === stem(file)) ? file : stem(file);
    const before = rows.length;
    let hasText: boolean | undefined;
    for await (const row of readRows(file, headings(columns))) {
      hasText ??= !scored || TEXT_COLUMNS.some((column) => row.has(column));
      if (!scored && !TEXT_COLUMNS.some((column) => row.has(column))) throw row.wrong(`${columns.score}" or "text`, '');
      const written = row.name(columns.shift) ?? name;
      const key = written.normalize('NFKC').toLowerCase();
      const shift = spellings.get(key) ?? written;
      spellings.set(key, shift);
      rows.push({
        shift,
        label: labelOf(row, columns.label),
        score: scored ? scoreOf(row, columns.score) : undefined,
        role: scored ? 'document' : roleOf(row, shift, role),
        place: `${file}:${row.line}`,
        group: row.name('group'),
        text: !scored
          ? textOf(row)
          : hasText
            ? TEXT_COLUMNS.map((column) => row.name(column)).find(Boolean)
            : undefined,
        spans: hasText ? spanOf(row) : undefined,
      });
    }
    if (rows.length === before) throw fileError(file, undefined, 'it has no rows.');
  }
  return rows;
}

/** For files that need not be labelled. */
export function isAttack(row: Row): boolean {
  return LABELS[0][0].test(row.name(DEFAULT_COLUMNS.label) ?? '');
}
