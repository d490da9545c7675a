// Awkward inputs at two sizes. Ten times the input should take about ten times as long, and never stall the event loop.
const { monitorEventLoopDelay } = require('node:perf_hooks');
const { createGuard, leaks, loadTracer } = require('..');
const { Random } = require('../dist/lib/random.js');
const { timed } = require('./measure.js');

async function* shapes({ passage, threads }) {
  const random = new Random(1);
  const drawn = (first, count) => (size) => [
    Array.from({ length: size }, () => String.fromCodePoint(first + random.below(count))).join(''),
  ];
  const inputs = {
    'one long line': (size) => [passage(size / 6)],
    'one long word': drawn(97, 26),
    CJK: drawn(0x4e00, 3000),
    punctuation: drawn(33, 15),
    'spaced letters': (size) => [[...passage(size / 12)].join(' ')],
    'blank space': (size) => [' \n'.repeat(size / 2)],
    'tiny documents': (size) => Array.from({ length: size / 100 }, () => passage(3)),
  };
  const guard = await createGuard({ detector: { threads, cache: false } });
  const tracer = await loadTracer({ threads });
  const pair = guard.fence.separators();
  const paths = {
    inspect: (documents) => guard.inspect({ query: 'Why?', documents }),
    'tool result': (documents) => guard.inspectToolResult(documents),
    trace: ([first, ...rest]) =>
      tracer.trace({ query: 'Why is it so?', documents: [first, passage(50), passage(50), ...rest.slice(0, 97)] }),
    leaks: (documents) => leaks(documents.join(''), pair),
  };
  for (const [name, run] of Object.entries(paths)) {
    for (const [shape, make] of Object.entries(inputs)) {
      const [small, large] = [make(10_000), make(100_000)];
      const delay = monitorEventLoopDelay({ resolution: 1 });
      const base = await timed(() => run(small));
      delay.enable();
      const ms = await timed(() => run(large));
      delay.disable();
      yield {
        path: `${name}: ${shape}`,
        ms,
        note: `${(ms / base).toFixed(1)} times a tenth; longest stall ${Math.round(delay.max / 1e6)} ms`,
      };
    }
  }
  await Promise.all([guard.close(), tracer.close()]);
}

module.exports = { shapes };
