export { type ErrorCode, RagwardError } from '../errors.js';
export type { Labelled, Thresholded } from './classes.js';
export { type ReliabilityPoint, reliability, rocCurve } from './curves.js';
export {
  createDriftMonitor,
  type DriftMonitor,
  type DriftOptions,
  type DriftReference,
  type DriftStatus,
  driftReference,
} from './drift.js';
export { bootstrap, bootstrapMean, type Interval, type Intervals, type Resampling, wilson } from './intervals.js';
export { collapseIndex, type EvaluateOptions, evaluate, KAPPAS, type Metrics, severityRisk } from './measures.js';
export { fitThreshold, rowsNeeded, type ThresholdTarget } from './threshold.js';
export { type Shift, type ShiftResult, type TransportOptions, transport } from './transport.js';
