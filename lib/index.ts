export type { Calibration } from './calibration/file.js';
export {
  type Detector,
  type DetectorOptions,
  type DetectorStats,
  loadDetector,
  type ScanOptions,
} from './detector/detector.js';
export type { Role, Scan, Span } from './detector/types.js';
export * from './fence/index.js';
export { createGuard, type Guard, type GuardOptions, type InspectOptions } from './guard/guard.js';
export type { InspectedDocument, InspectInput, Inspection } from './guard/inspect.js';
export type { Policy, Verdict } from './guard/policy.js';
export type { ToolResultInspection } from './guard/tool-result.js';
export * from './metrics/index.js';
export type { CallOptions } from './runtime/gate.js';
export type { Limits } from './runtime/limits.js';
export type { ModelOptions } from './runtime/options.js';
export { loadTracer } from './tracer/tracer.js';
export type { Evidence, Influence, PaperRule, Trace, TraceInput, Tracer, TracerOptions } from './tracer/types.js';
