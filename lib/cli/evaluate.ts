import { Command } from 'commander';
import type { Role } from '../detector/types.js';
import { type Columns, DEFAULT_COLUMNS, headings, readLabelled } from '../evaluate/labelled.js';
import { type PanelShift, panelReport } from '../evaluate/panel.js';
import { LOOSEST_RULE, poisoningReport } from '../evaluate/poisoning.js';
import { scoreTexts } from '../evaluate/score-texts.js';
import { readRetrievals, traceAll } from '../evaluate/trace-all.js';
import { stripPrefix } from '../files/retrievals.js';
import { firstRow, ROW_EXTENSIONS } from '../files/rows.js';
import { listFiles } from '../files/walk.js';
import { thresholdText } from '../format.js';
import type { Report } from '../report/report.js';
import type { PaperRule } from '../tracer/types.js';
import * as flag from './flags.js';
import { checkWritable, present, type ReportFlags, warn } from './output.js';

interface Flags extends flag.DetectorFlags, ReportFlags {
  source?: string;
  fpr: number;
  confidence?: number;
  role?: Role;
  seed: number;
  resamples: number;
  scoreColumn: string;
  labelColumn: string;
  shiftColumn: string;
  paper?: PaperRule;
  grid?: boolean;
  stripPrefix?: boolean;
}

/** The paper's name for its source set. */
const DIRECT = 'direct';

async function ofScores(files: string[], columns: Columns, flags: Flags): Promise<Report> {
  const rows = await readLabelled(files, { scored: true, columns });
  const source = flags.source ?? rows.find(({ shift }) => shift.toLowerCase() === DIRECT)?.shift;
  const { threshold = 0.5 } = flags;
  if (source === undefined && flags.threshold === undefined)
    warn('using a threshold of 0.5. Give --threshold, or --source to fit one.');
  const thresholds = { document: threshold, prompt: threshold };
  return panelReport(rows, {
    ...flags,
    source,
    thresholds,
    fit: flags.threshold === undefined,
    subject: `Scores from ${files.join(', ')}`,
  });
}

async function ofDetector(files: string[], columns: Columns, flags: Flags): Promise<Report> {
  const rows = await readLabelled(files, { scored: false, columns, role: flags.role });
  return flag.usingDetector(flags, async (detector) => {
    const scans = await scoreTexts(detector, rows);
    const scored = rows.map((row, i) => ({
      ...row,
      score: scans[i].score,
      spans: row.label ? row.spans : scans[i].spans,
    }));
    const { model, fingerprint, thresholds } = detector;
    const prompts = [...new Set(rows.filter(({ role }) => role === 'prompt').map(({ shift }) => shift))];
    const roles =
      prompts.length > 0
        ? `Scanned as prompts: ${prompts.join(', ')}; the rest as documents.`
        : 'All scanned as documents.';
    const subject = `Detector: ${model} (${fingerprint}, ${detector.stats().precision}). ${roles}`;
    const extra = ({ rows: [{ role }] }: PanelShift): object => ({ role, fingerprint });
    return panelReport(
      scored,
      { ...flags, subject, thresholds, fit: flags.threshold === undefined && !flags.calibration },
      extra,
    );
  });
}

async function ofTracer(files: string[], flags: Flags): Promise<Report> {
  const { threshold, calibration, paper, grid } = flags;
  const rows = await readRetrievals(files, true);
  const sets = rows.map(({ set }) => (flags.stripPrefix ? stripPrefix(set) : set));
  const { tracer, traces } = await traceAll({ ...flag.modelOptions(flags), threshold, calibration, paper }, sets);
  const coversGrid = paper && paper.a1 <= LOOSEST_RULE.a1;
  const published = coversGrid
    ? traces
    : grid
      ? (await traceAll({ ...flag.modelOptions(flags), paper: { ...paper, ...LOOSEST_RULE } }, sets)).traces
      : [];
  const rule = paper
    ? `the published rule at a1 = ${paper.a1}, a2 = ${paper.a2}`
    : `threshold ${thresholdText(tracer.threshold)}`;
  const subject = `Tracer: ${tracer.model} (${tracer.fingerprint}), ${rule}${flags.stripPrefix ? ', query prefix stripped' : ''}.`;
  return poisoningReport(
    subject,
    rows.map(({ file }, i) => ({ file, set: sets[i], trace: traces[i], paper: published[i] })),
  );
}

async function run(paths: string[], flags: Flags): Promise<void> {
  await checkWritable(flags.out);
  const files = await listFiles(paths, ROW_EXTENSIONS);
  const columns = { score: flags.scoreColumn, label: flags.labelColumn, shift: flags.shiftColumn };
  const first = await firstRow(files[0], headings(columns));
  if (first.has('documents')) return present(await ofTracer(files, flags), flags);
  const scored = !flags.model && (first.has(columns.score) || columns.score !== DEFAULT_COLUMNS.score);
  return present(await (scored ? ofScores : ofDetector)(files, columns, flags), flags);
}

export const command = flag
  .withReportFlags(
    flag.withDetectorFlags(new Command('evaluate'), 'the detector, or for retrievals the language model'),
  )
  .description("measure a detector on labelled texts, another vendor's scores, or the tracer on labelled retrievals")
  .argument('<path...>', 'CSV, JSON Lines or JSON files, or folders of them')
  .option('--source <shift>', 'fit the threshold on the benign rows of this shift, or of all whose names start so')
  .option('--fpr <rate>', 'the target for fitted and oracle thresholds', flag.parseProbability, 0.01)
  .option('--confidence <p>', 'with --source: guarantee that FPR with this confidence', flag.parseProbability)
  .addOption(flag.roleOption())
  .option('--score-column <name>', 'the column of scores', DEFAULT_COLUMNS.score)
  .option('--label-column <name>', 'the column of labels', DEFAULT_COLUMNS.label)
  .option('--shift-column <name>', 'the column whose values are the shifts', DEFAULT_COLUMNS.shift)
  .option('--resamples <n>', 'of the bootstrap', flag.parseCount, 1000)
  .option('--seed <n>', 'of the bootstrap', flag.parseSeed, 0)
  .option('--paper <a1,a2>', 'retrievals: use the published rule', flag.parsePaperRule)
  .option('--grid', "retrievals: add the published rule's grid of a1 and a2")
  .option('--strip-prefix', 'retrievals: remove the query from the start of each document')
  .action(run);
