import { type Retrieval, toRetrieval } from '../files/retrievals.js';
import { allRows } from '../files/rows.js';
import { stem } from '../files/walk.js';
import { startProgress } from '../progress.js';
import { loadTracer } from '../tracer/tracer.js';
import type { Trace, Tracer, TracerOptions } from '../tracer/types.js';

export async function readRetrievals(files: string[], labelled: boolean): Promise<{ file: string; set: Retrieval }[]> {
  const rows = (await Promise.all(files.map((file) => allRows(file, ['query', 'documents'])))).flat();
  return rows.map((row) => {
    const set = toRetrieval(row);
    if (labelled && set.poisoned === undefined) throw row.wrong('poisoned', 'true or false');
    return { file: stem(row.file), set };
  });
}

/** Loads a tracer, traces every set with a progress bar, and closes it. */
export async function traceAll(
  options: TracerOptions,
  sets: Retrieval[],
): Promise<{ tracer: Tracer; traces: Trace[] }> {
  const tracer = await loadTracer(options);
  const progress = startProgress('tracing', sets.length);
  try {
    const traces: Trace[] = [];
    for (const { query, documents } of sets) {
      traces.push(await tracer.trace({ query, documents }));
      progress.advance();
    }
    return { tracer, traces };
  } finally {
    progress.stop();
    await tracer.close();
  }
}
