export type { Doc, Message } from '../documents.js';
export { type ErrorCode, RagwardError } from '../errors.js';
export { type Assembled, type AssembleInput, createFence, type Fence, type FenceOptions } from './fence.js';
export {
  createLeakFilter,
  createLeakScanner,
  filterLeaks,
  type LeakOptions,
  type LeakScanner,
  leaks,
} from './leaks.js';
export { type Derivation, deriveSeparators, type Separators } from './separators.js';
