import { existsSync } from 'node:fs';
import { availableParallelism, freemem } from 'node:os';
import type { Batch, NativeModel, Placement, StoredTensor } from '../../bindings/native.js';
import { type ErrorCode, messageOf, RagwardError } from '../errors.js';
import { usableCores } from '../runtime/cores.js';
import { cudaLibrary } from '../setup/locations.js';
import type { Renames } from './encoder-spec.js';

/** `ModelOptions`, with room for the `meta` device that tests use. */
export interface PlacementOptions {
  device?: string;
  precision?: string;
  threads?: number;
}

export interface Loading<Spec> {
  spec: Spec;
  tensors: StoredTensor[];
  renames: Renames;
  weightCount: number;
  /** 2 when the weights are also packed transposed. */
  copies: number;
  /** Whether `auto` may choose int8. */
  int8IsSafe: boolean;
}

const OUT_OF_MEMORY = 'OUT_OF_MEMORY';

export function isOutOfMemory(error: unknown): boolean {
  return error instanceof RagwardError && (error.cause as { code?: string } | undefined)?.code === OUT_OF_MEMORY;
}

/** For `.catch` on every native call. */
export function rethrow(cause: unknown): never {
  const code = (cause as { code?: string }).code ?? 'MODEL';
  throw new RagwardError(code === OUT_OF_MEMORY ? 'DEVICE' : (code as ErrorCode), messageOf(cause), { cause });
}

export function rename(name: string, renames: Renames): string {
  return renames.reduce((renamed, [pattern, replacement]) => renamed.replace(pattern, replacement), name);
}

/** Of this process's container, where it has a limit. */
export function freeBytes(): number {
  return process.availableMemory?.() || freemem();
}

export function mayUseGpu({ device }: PlacementOptions): boolean {
  return device !== 'cpu' && (device === 'meta' || existsSync(cudaLibrary()));
}

export async function loadNative<Spec>(
  model: NativeModel<Spec>,
  { spec, tensors, renames, weightCount, copies, int8IsSafe }: Loading<Spec>,
  options: PlacementOptions,
): Promise<Placement> {
  try {
    return await model.load(
      spec,
      tensors.map((tensor) => ({ ...tensor, name: rename(tensor.name, renames) })),
      {
        device: options.device ?? 'auto',
        precision: options.precision ?? 'auto',
        // More threads than cores only spin against each other.
        threads: Math.min(options.threads ?? usableCores(), availableParallelism()),
        cudaLibrary: existsSync(cudaLibrary()) ? cudaLibrary() : '',
        int8IsSafe,
        weightCount,
        cpuCopies: copies,
        freeBytes: freeBytes(),
      },
    );
  } catch (error) {
    model.stop();
    return rethrow(error);
  }
}

export async function closeNative(model: NativeModel<never>): Promise<void> {
  await model.unload().catch(rethrow);
  model.stop();
}

export function pack(sequences: readonly { ids: ArrayLike<number>; type?: number }[]): Required<Batch> {
  const lengths = Int32Array.from(sequences, ({ ids }) => ids.length);
  const ids = new Int32Array(lengths.reduce((total, length) => total + length, 0));
  let offset = 0;
  for (const sequence of sequences) {
    ids.set(sequence.ids, offset);
    offset += sequence.ids.length;
  }
  return { ids, lengths, types: Int32Array.from(sequences, ({ type }) => type ?? 0) };
}
