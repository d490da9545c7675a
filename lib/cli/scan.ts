import { once } from 'node:events';
import { Command } from 'commander';
import type { Detector } from '../detector/detector.js';
import type { Scan } from '../detector/types.js';
import { decimal, printable } from '../format.js';
import { startProgress } from '../progress.js';
import { readCorpus } from '../scan/corpus.js';
import { identityOf } from '../scan/redis.js';
import { remoteScanner } from '../scan/remote-scanner.js';
import { type ScannedDocument, type Scanner, scanCorpus } from '../scan/scan.js';
import { type DetectorFlags, parseCount, queueOption, usingDetector, withDetectorFlags } from './flags.js';
import { openJournal } from './journal.js';
import { EXIT, print, printJson, warn } from './output.js';

interface Flags extends DetectorFlags {
  field?: string[];
  all?: boolean;
  json?: boolean;
  redis?: string;
  queue: string;
  inFlight: number;
}

/** Of the JSON lines that a scan prints. */
const FORMAT = 1;

function describe({ file, line, flagged, score, spans }: ScannedDocument): string {
  if (spans.length === 0)
    return `${printable(file)}:${line}: ${flagged ? 'flagged' : 'clean'}, score ${decimal(score)}`;
  return spans
    .map((span) =>
      printable(
        `${file}:${span.line}: ${span.field ? `${span.field} ` : ''}${span.start}-${span.end}, score ${decimal(span.score)}: ${span.text}`,
      ),
    )
    .join('\n');
}

async function report(
  paths: string[],
  flags: Flags,
  scanner: Scanner,
  { fingerprint, threshold }: Detector,
): Promise<void> {
  const journal = await openJournal<Scan[]>();
  const progress = startProgress('documents');
  const totals = { documents: 0, flagged: 0, unread: 0, chars: 0 };
  const start = performance.now();
  const rate = (): string => `${Math.round(totals.chars / (performance.now() - start))} thousand characters a second`;
  try {
    for await (const item of scanCorpus(readCorpus(paths, flags.field), scanner, journal)) {
      if ('error' in item) {
        totals.unread++;
        warn(item.error);
        if (flags.json) printJson({ format: FORMAT, ...item });
        continue;
      }
      const { chars, ...document } = item;
      totals.documents++;
      totals.chars += chars;
      totals.flagged += Number(item.flagged);
      progress.advance(1, `${totals.flagged} flagged, ${rate()}`);
      if (!item.flagged && !flags.all) continue;
      if (flags.json) printJson({ format: FORMAT, ...document, fingerprint, threshold });
      else print(describe(item));
      if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain');
    }
  } finally {
    progress.stop();
  }
  journal.close(true);
  if (journal.resumed > 0) warn(`resumed ${journal.resumed} batches from an interrupted scan.`);
  warn(`${totals.documents} documents, ${totals.flagged} flagged, ${totals.unread} unreadable; ${rate()}.`);
  process.exitCode = totals.unread > 0 ? EXIT.error : totals.flagged > 0 ? EXIT.found : EXIT.clean;
}

function run(paths: string[], flags: Flags): Promise<void> {
  return usingDetector(flags, async (detector) => {
    const identity = identityOf(detector);
    if (!flags.redis)
      return report(paths, flags, { identity, concurrency: 3, scan: (texts) => detector.scan(texts) }, detector);
    await detector.close();
    const scanner = await remoteScanner({
      url: flags.redis,
      queue: flags.queue,
      identity,
      concurrency: flags.inFlight,
      warn,
    });
    return report(paths, flags, scanner, detector).finally(scanner.close);
  });
}

export const command = withDetectorFlags(new Command('scan'))
  .description('check a corpus before it is indexed; run it again to resume')
  .argument('<path...>', 'folders, text files, JSON Lines or CSV, gzipped or not; - is JSON Lines on standard input')
  .option('--field <name...>', 'of JSON Lines and CSV rows, scan only these (default: every string)')
  .option('--all', 'list clean documents too')
  .option('--json', 'one JSON object a document')
  .option('--redis <url>', 'spread the work over `ragward worker` processes')
  .addOption(queueOption())
  .option('--in-flight <n>', 'with --redis: batches out at once; about four for each worker', parseCount, 16)
  .action(run);
