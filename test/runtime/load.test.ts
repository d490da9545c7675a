import { describe, expect, test } from 'vitest';
import { createGuard } from '../../lib/index.js';
import { Batcher } from '../../lib/models/batcher.js';
import { rethrow } from '../../lib/models/native-model.js';
import { usableCores } from '../../lib/runtime/cores.js';
import { folder } from '../helpers.js';
import { CLEAN, prose } from '../texts.js';

const request = (text) => ({ query: 'When was it built?', documents: [text] });

describe('a guard under load', () => {
  test('rejects past its queue, and recovers', async () => {
    const guard = await createGuard({ limits: { maxQueue: 2 } });
    const outcomes = await Promise.allSettled([1, 2, 3].map(() => guard.inspect(request(CLEAN))));
    expect(outcomes.map(({ reason }) => reason?.code)).toEqual([undefined, undefined, 'OVERLOADED']);
    expect((await guard.inspect(request(CLEAN))).verdict).toBe('clean');
    expect(guard.stats().queueDepth).toBe(0);
    await guard.close();
  });

  test('keeps a queue for tool results, which new requests cannot fill, and closes both', async () => {
    const guard = await createGuard({ limits: { maxQueue: 1 } });
    const calls = [
      ...[1, 2].map(() => guard.inspect(request(CLEAN))),
      ...[1, 2].map(() => guard.inspectToolResult(prose(20_000))),
    ];
    expect(guard.stats().queueDepth).toBe(2);
    const closed = guard.close();
    const outcomes = await Promise.allSettled([...calls, guard.inspectToolResult(CLEAN)]);
    expect(outcomes.map(({ value, reason }) => value?.verdict ?? reason.code)).toEqual([
      ...['clean', 'OVERLOADED'],
      ...['clean', 'OVERLOADED', 'CLOSED'],
    ]);
    await closed;
  });

  test('lets short calls and timers past a long document', async () => {
    const guard = await createGuard();
    let [ticks, finished] = [0, false];
    const timer = setInterval(() => ticks++, 1);
    const long = guard.inspect(request(prose(400_000))).then(() => (finished = true));
    for (let i = 0; i < 5; i++) await guard.inspect(request(`${CLEAN} ${i}`));
    expect(finished).toBe(false);
    await long;
    clearInterval(timer);
    expect(ticks).toBeGreaterThan(20);
    await guard.close();
  });

  test('times out, honours a signal, and waits for work in flight when it closes', async () => {
    const hasty = await createGuard({ limits: { timeoutMs: 20 } });
    await expect(hasty.inspect(request(prose(3_000_000)))).rejects.toMatchObject({ code: 'TIMEOUT' });
    await hasty.close();

    const guard = await createGuard();
    const stop = new AbortController();
    const aborted = guard.inspect(request(prose(3_000_000)), { signal: stop.signal });
    const pending = guard.inspect(request(prose(5000)));
    stop.abort();
    await expect(aborted).rejects.toMatchObject({ name: 'AbortError' });
    await Promise.all([guard.close(), guard.close()]);
    expect((await pending).verdict).toBe('clean');
    await expect(guard.inspect(request(CLEAN))).rejects.toMatchObject({ code: 'CLOSED' });
  });
});

describe('the batcher', () => {
  function recording(check = () => {}) {
    const batches = [];
    const batcher = new Batcher(100, async (sequences) => {
      batches.push(sequences.map(({ ids }) => ids[0]));
      check(batches.at(-1));
      return sequences.map(({ ids }) => Float32Array.of(ids[0]));
    });
    return {
      batches,
      run: (ids, signal) =>
        batcher
          .run(
            ids.map((id) => ({ ids: [id] })),
            signal,
          )
          .then((outputs) => outputs.map(([id]) => id)),
    };
  }

  test('merges calls and skips the aborted', async () => {
    const { batches, run } = recording();
    await Promise.allSettled([run([1, 2]), run([3], AbortSignal.abort()), run([4])]);
    expect(batches).toEqual([[1, 2, 4]]);
  });

  test('fails only the call at fault', async () => {
    const { run } = recording((ids) => {
      if (ids.includes(3)) throw new Error('bad');
    });
    const outcomes = await Promise.allSettled([run([1, 2]), run([3]), run([4, 5])]);
    expect(outcomes.map(({ value, reason }) => value ?? reason.message)).toEqual([[1, 2], 'bad', [4, 5]]);
  });

  test('splits a batch that runs out of memory', async () => {
    const { run } = recording((ids) => ids.length > 2 && rethrow({ code: 'OUT_OF_MEMORY' }));
    expect(await run([1, 2, 3, 4, 5, 6, 7])).toEqual([1, 2, 3, 4, 5, 6, 7]);
  });
});

test("a container's CPU quota bounds the threads", () => {
  expect(usableCores(folder({ 'cpu.max': '150000 100000\n' }))).toBe(1);
  expect(usableCores(folder({ 'cpu/cpu.cfs_quota_us': '50000\n', 'cpu/cpu.cfs_period_us': '100000\n' }))).toBe(1);
  expect(usableCores(folder({ 'cpu.max': 'max 100000\n' }))).toBe(usableCores(folder()));
});
