import { Command, Option } from 'commander';
import { pMapIterable } from 'p-map';
import type { Scan } from '../detector/types.js';
import { messageOf } from '../errors.js';
import { toRetrieval } from '../files/retrievals.js';
import type { Row } from '../files/row.js';
import { ROW_EXTENSIONS, readRows } from '../files/rows.js';
import { fileError } from '../files/text.js';
import { listFiles } from '../files/walk.js';
import { decimal, printable, shorten } from '../format.js';
import { createGuard, type Guard } from '../guard/guard.js';
import type { InspectInput, Inspection } from '../guard/inspect.js';
import { POLICY_CHOICES, type Policy } from '../guard/policy.js';
import type { PaperRule } from '../tracer/types.js';
import * as flag from './flags.js';
import { EXIT, print, printJson } from './output.js';

interface Flags extends flag.DetectorFlags, Policy {
  trace?: boolean;
  traceModel?: string;
  traceCalibration?: string;
  paper?: PaperRule;
  json?: boolean;
}

interface Inspected {
  id: string | undefined;
  place: string;
  input: InspectInput;
  result: Inspection;
}

async function* requests(files: string[]): AsyncGenerator<Row> {
  for (const file of files) yield* readRows(file, ['query', 'documents']);
}

async function inspectRow(guard: Guard, row: Row): Promise<Inspected> {
  const { id, query, documents } = toRetrieval(row);
  const optional = ['system', 'history', 'retrievalQuery', 'sessionId', 'separators'].map((key) => [key, row.get(key)]);
  const input: InspectInput = { query, documents, ...Object.fromEntries(optional) };
  const result = await guard.inspect(input).catch((error) => {
    throw row.error(messageOf(error));
  });
  return { id, place: row.line ? `${row.file}:${row.line}` : row.file, input, result };
}

/** The findings of one inspection, a line each. */
export function describeInspection({ query, documents }: InspectInput, result: Inspection): string[] {
  const spans = (text: string, scan: Scan): string[] =>
    scan.spans.map(({ start, end }) => `    ${start}-${end}: ${printable(shorten(text.slice(start, end), 200))}`);
  const lines = result.query?.flagged
    ? [`  query: injection, score ${decimal(result.query.score)}`, ...spans(query, result.query)]
    : [];
  for (const [i, document] of result.documents.entries()) {
    const given = documents[i];
    if (!document.flagged) continue;
    lines.push(
      `  document ${printable(document.id ?? String(i))}: injection, score ${decimal(document.score)}, ${document.action}`,
    );
    lines.push(...spans(typeof given === 'string' ? given : given.text, document));
  }
  if (result.poisoning?.poisoned) {
    const { targets, documents: planted, score } = result.poisoning;
    lines.push(
      `  poisoned, score ${decimal(score)}: documents ${planted.join(', ')} push "${printable(targets[0] ?? '')}"`,
    );
  }
  return lines;
}

async function run(paths: string[], flags: Flags): Promise<void> {
  const files = await listFiles(paths, ROW_EXTENSIONS);
  const { query, injection, paper, traceModel, traceCalibration } = flags;
  const poisoning = flags.poisoning ?? (flags.trace || paper || traceModel || traceCalibration ? 'drop' : 'skip');
  const guard = await createGuard({
    policy: { query, injection, poisoning },
    detector: flag.detectorOptions(flags),
    tracer:
      poisoning === 'skip'
        ? undefined
        : { device: flags.device, threads: flags.threads, model: traceModel, calibration: traceCalibration, paper },
  });
  try {
    let count = 0;
    for await (const { id, place, input, result } of pMapIterable(requests(files), (row) => inspectRow(guard, row), {
      concurrency: 4,
    })) {
      count++;
      if (result.verdict !== 'clean') process.exitCode = EXIT.found;
      if (flags.json) printJson({ id, ...result });
      else print([`${printable(id ?? place)}: ${result.verdict}`, ...describeInspection(input, result)].join('\n'));
    }
    if (count === 0) throw fileError(files.join(', '), undefined, 'there is no request in it.');
  } finally {
    await guard.close();
  }
}

export const command = flag
  .withDetectorFlags(new Command('inspect'))
  .description('inspect retrievals, each an object with a query and documents')
  .argument('<file...>', 'JSON or JSON Lines, a folder of them, or - for standard input')
  .option('--trace', 'also look for poisoning, and drop the documents behind it')
  .option('--trace-model <id>', 'the language model for --trace')
  .option('--trace-calibration <file>', 'from `ragward calibrate` on logged retrievals')
  .option('--paper <a1,a2>', 'trace by the published rule', flag.parsePaperRule)
  .option('--json', 'one JSON object a request')
  .action(run);

for (const [name, choices] of Object.entries(POLICY_CHOICES)) {
  command.addOption(new Option(`--${name} <policy>`, `the ${name} policy`).choices(choices));
}
