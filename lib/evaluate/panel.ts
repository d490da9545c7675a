import type { Role } from '../detector/types.js';
import { RagwardError } from '../errors.js';
import { decimal, percent, thresholdText, withInterval } from '../format.js';
import { groupBy } from '../math.js';
import { fitThreshold } from '../metrics/threshold.js';
import { type Shift, type ShiftResult, transport } from '../metrics/transport.js';
import type { Report, Table } from '../report/report.js';
import type { Labelled } from './labelled.js';
import { panelSections } from './panel-sections.js';

export interface PanelOptions {
  /** Names what gave the scores. */
  subject: string;
  /** Used unless a source is named. */
  thresholds: Readonly<Record<Role, number>>;
  /** The shift, or the start of the names of several, on whose benign rows the threshold is fitted. */
  source?: string;
  /** False keeps `thresholds`, and uses the source only for the collapse index. */
  fit?: boolean;
  fpr?: number;
  confidence?: number;
  seed?: number;
  resamples?: number;
}

export interface PanelShift extends Shift {
  rows: Labelled[];
  result: ShiftResult & { note?: string };
}

function toShifts(rows: Labelled[], source: string | undefined, splitByRole: boolean): Omit<PanelShift, 'result'>[] {
  const byName = groupBy(rows, ({ shift }) => shift);
  const isSource = (name: string): boolean =>
    source !== undefined &&
    (byName.has(source) ? name === source : name.toLowerCase().startsWith(source.toLowerCase()));
  const mixed = new Set(
    [...byName]
      .filter(([, some]) => splitByRole && some.some(({ role }) => role !== some[0].role))
      .map(([name]) => name),
  );
  const nameOf = ({ shift, role }: Labelled): string =>
    isSource(shift) ? (source as string) : mixed.has(shift) ? `${shift} (${role}s)` : shift;
  return [...groupBy(rows, nameOf)].map(([name, some]) => ({
    name,
    rows: some,
    scores: Float64Array.from(some, ({ score }) => score as number),
    labels: Uint8Array.from(some, ({ label }) => label),
    groups: some.map(({ group }) => group),
  }));
}

/** Scores every shift at a frozen threshold. */
export function runPanel(rows: Labelled[], options: PanelOptions): PanelShift[] {
  const { thresholds, source, fit = true, fpr = 0.01, confidence, seed, resamples } = options;
  const shifts = toShifts(rows, source, thresholds.document !== thresholds.prompt);
  const origin = shifts.find(({ name }) => name === source);
  if (source !== undefined && !origin) {
    throw new RagwardError(
      'INVALID_INPUT',
      `No shift is named ${source}. There are: ${shifts.map(({ name }) => name).join(', ')}.`,
    );
  }
  const benign = origin?.rows.filter(({ label }) => label === 0).map(({ score }) => score as number);
  if (fit && benign?.length === 0) {
    throw new RagwardError(
      'INVALID_INPUT',
      `${source} holds a single class, attacks, and a threshold is fitted on benign rows. Name another --source.`,
    );
  }
  const fitted = fit && benign ? fitThreshold(benign, { fpr, confidence }) : undefined;
  const results = new Map<string, ShiftResult>();
  for (const [threshold, some] of groupBy(shifts, (shift) => fitted ?? thresholds[shift.rows[0].role])) {
    const withSource = origin && !some.includes(origin) ? [...some, origin] : some;
    const scored = transport({ shifts: withSource, source, threshold, fpr, seed, resamples });
    for (const result of scored.slice(0, some.length)) results.set(result.shift, result);
  }
  return shifts.map((shift) => {
    const result = results.get(shift.name) as ShiftResult;
    const only = result.attacks === 0 ? 'benign rows, so FNR' : result.benign === 0 ? 'attacks, so FPR' : undefined;
    return {
      ...shift,
      result: only
        ? { ...result, note: `${shift.name} holds a single class, only ${only} and AUROC cannot be estimated.` }
        : result,
    };
  });
}

export function panelReport(
  rows: Labelled[],
  options: PanelOptions,
  extra: (shift: PanelShift) => object = () => ({}),
): Report {
  const shifts = runPanel(rows, options);
  const results = shifts.map(({ result }) => result);
  const fitted =
    options.source && options.fit !== false ? ` The threshold t was fitted on ${options.source} and frozen.` : '';
  const lone = results.filter(({ note }) => note).map(({ shift }) => shift);
  const single = lone.length > 0 ? ` A single class leaves some metrics with no estimate (–): ${lone.join(', ')}.` : '';
  const main: Table = {
    title: 'Errors and their severity',
    note: `Brackets hold 95% bootstrap intervals.${fitted}${single}`,
    head: ['Shift', 'Attacks', 'Benign', 't', 'FNR', 'Severity', 'FNCR', 'HCFN', 'FPR'],
    rows: results.map((r) => [
      ...[r.shift, r.attacks, r.benign, thresholdText(r.threshold)],
      ...[
        withInterval(r.fnr, r.intervals.fnr, percent),
        withInterval(r.severity, r.intervals.severity, (v) => decimal(v, 2)),
      ],
      ...[decimal(r.fncr), percent(r.hcfn), withInterval(r.fpr, r.intervals.fpr, percent)],
    ]),
  };
  const second: Table = {
    title: 'Ranking, calibration and transport',
    note: "The oracle refits t on the shift's own benign rows. Collapse is the FNR's change relative to the source.",
    head: ['Shift', 'AUROC', 'ECE pooled', 'ECE attack', 'Brier attack', 'Oracle t', 'Oracle FNR', 'Collapse'],
    rows: results.map((r) => [
      ...[
        r.shift,
        withInterval(r.auroc, r.intervals.auroc, decimal),
        decimal(r.ecePooled),
        decimal(r.eceAttack),
        decimal(r.brierAttack),
      ],
      ...[thresholdText(r.oracle?.threshold), percent(r.oracle?.fnr), decimal(r.collapse?.fnr, 2)],
    ]),
  };
  return {
    title: 'Injection detection',
    subject: options.subject,
    records: shifts.map((shift) => ({ ...shift.result, ...extra(shift) })),
    tables: [main, second],
    sections: () => panelSections(shifts),
  };
}
