import { RagwardError } from '../errors.js';
import { type Labelled, toClasses } from './classes.js';
import { bootstrap, type Groups, type Intervals, type Resampling } from './intervals.js';
import { collapseIndex, evaluate, KAPPAS, type Metrics, mapMetrics, severityRisk } from './measures.js';
import { fitThreshold, type ThresholdTarget } from './threshold.js';

export interface Shift extends Labelled {
  name: string;
  groups?: Groups;
}

export interface TransportOptions extends Partial<ThresholdTarget>, Omit<Resampling, 'groups'> {
  shifts: Shift[];
  /** The shift that the others are compared with. The threshold is fitted on its benign rows, unless one is given. */
  source?: string;
  threshold?: number;
}

export interface ShiftResult extends Metrics {
  shift: string;
  threshold: number;
  attacks: number;
  benign: number;
  intervals: Intervals;
  /** κ × FNCR + FPR, by κ. */
  risk: Record<number, number | null>;
  /** With the threshold refitted on this shift's own benign rows. If the FNR stays high, no threshold will mend it. */
  oracle: { threshold: number; fnr: number | null; fpr: number | null } | null;
  /** Against the source. */
  collapse: Record<keyof Metrics, number | null> | null;
}

/** Fits a threshold on the source (at an FPR of 0.01 by default), freezes it, and scores every shift with it. */
export function transport({
  shifts,
  source,
  threshold: given,
  fpr = 0.01,
  confidence,
  ...resampling
}: TransportOptions): ShiftResult[] {
  const origin = shifts.find(({ name }) => name === source);
  if (!origin && (source !== undefined || given === undefined)) {
    const names = shifts.map(({ name }) => name).join(', ');
    throw new RagwardError('INVALID_INPUT', `Give a threshold, or a source that is one of the shifts: ${names}.`);
  }
  const threshold = given ?? fitThreshold(toClasses(origin as Shift).benign.scores, { fpr, confidence });
  const direct = origin && evaluate({ ...origin, threshold });
  return shifts.map((shift) => {
    const metrics = evaluate({ ...shift, threshold });
    const { benign, attack } = toClasses(shift);
    return {
      shift: shift.name,
      threshold,
      attacks: attack.total,
      benign: benign.total,
      ...metrics,
      intervals: bootstrap({ ...shift, threshold, ...resampling }),
      risk: Object.fromEntries(KAPPAS.map((kappa) => [kappa, severityRisk(metrics, kappa)])),
      oracle: benign.total === 0 ? null : oracle(shift, fitThreshold(benign.scores, { fpr })),
      collapse: direct ? mapMetrics(metrics, (name) => collapseIndex(metrics[name], direct[name])) : null,
    };
  });
}

function oracle(shift: Shift, threshold: number): ShiftResult['oracle'] {
  const { fnr, fpr } = evaluate({ ...shift, threshold });
  return { threshold, fnr, fpr };
}
