// Times a path beside its peers. They take turns, so that a noisy moment on the machine falls on all alike.
const { setTimeout } = require('node:timers/promises');
const { Bench } = require('tinybench');

/** Lets the last runner's threads stop spinning. */
const SETTLE_MS = 120;

function median(values) {
  return percentile(values, 0.5);
}

function percentile(values, level) {
  return Float64Array.from(values).sort()[Math.min(values.length - 1, Math.floor(level * values.length))];
}

/** The median milliseconds a call of each runner, by name. */
async function race(runners, { rounds = 9, time = 200, iterations = 2 } = {}) {
  const medians = Object.fromEntries(Object.keys(runners).map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, run] of Object.entries(runners)) {
      await setTimeout(SETTLE_MS);
      const bench = new Bench({ time, iterations, warmupTime: 0, warmupIterations: 1, throws: true }).add(name, run);
      const [{ result }] = await bench.run();
      medians[name].push(result.latency.p50);
    }
  }
  return Object.fromEntries(Object.entries(medians).map(([name, values]) => [name, median(values)]));
}

/** For calls too short to time alone. */
function repeated(count, run) {
  return () => {
    for (let i = 0; i < count; i++) run(i);
  };
}

async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

function duration(ms) {
  if (ms === undefined) return '';
  return ms < 0.9995
    ? `${(1000 * ms).toPrecision(3)} µs`
    : ms < 999.5
      ? `${ms.toPrecision(3)} ms`
      : `${(ms / 1000).toPrecision(3)} s`;
}

module.exports = { duration, median, percentile, race, repeated, timed };
