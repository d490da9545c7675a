// The fence and the metrics.
const { bootstrap, createDriftMonitor, createFence, createLeakScanner, evaluate } = require('..');
const { Random } = require('../dist/lib/random.js');
const { median, race, repeated } = require('./measure.js');
const { python } = require('./python.js');

async function* fence({ passage }) {
  const [plain, keyed] = [createFence(), createFence({ secret: 'a secret' })];
  const documents = Array.from({ length: 10 }, (_, i) => ({
    id: `page-${i}`,
    text: Buffer.from(passage(120).slice(0, 500)).toString(),
  }));
  const chunks = passage(900).match(/.{1,4}/gs);
  const sessions = Array.from({ length: 1000 }, () => crypto.randomUUID());
  const scanner = createLeakScanner(plain.separators());
  const ms = await race({
    pair: repeated(1000, () => plain.separators()),
    sessions: repeated(1000, (i) => plain.separators(sessions[i])),
    keyed: repeated(1000, () => keyed.separators()),
    assemble: repeated(1000, () => plain.assemble({ system: 'Be brief.', query: 'Why?', documents })),
    filter: repeated(1000, (i) => scanner.push(chunks[i % chunks.length])),
  });
  yield {
    path: 'a separator pair',
    ms: ms.pair / 1000,
    peer: "the paper's Python",
    peerMs: python('separators'),
    target: '1 µs, 2.7x',
  };
  yield { path: 'the same, for another session each time', ms: ms.sessions / 1000, target: '1 µs' };
  yield { path: 'the same with a secret', ms: ms.keyed / 1000 };
  yield { path: 'assemble, ten documents of 500 characters', ms: ms.assemble / 1000, target: '10 µs' };
  yield { path: 'the leak filter, a chunk', ms: ms.filter / 1000, target: '2 µs' };
}

async function* metrics() {
  const random = new Random(1);
  const rows = (count) => {
    const labels = Uint8Array.from({ length: count }, () => random.chance(0.3));
    return { labels, scores: Float64Array.from(labels, (label) => random.next() ** (label ? 0.3 : 3)), threshold: 0.5 };
  };
  const [million, some] = [rows(1e6), rows(1e4)];
  const ms = await race(
    { evaluate: () => evaluate(million), bootstrap: () => bootstrap(some) },
    { rounds: 3, time: 0 },
  );
  yield {
    path: 'evaluate, a million scores',
    ms: ms.evaluate,
    peer: 'scikit-learn and NumPy',
    peerMs: python('metrics', { rows: 1e6 }),
    target: '2x',
  };
  yield { path: '1,000 resamples of 10,000 rows', ms: ms.bootstrap, target: '1 s' };
}

/** Not a timing: how often the monitor cries wolf, and how soon it sees a shift. */
async function* drift() {
  const random = new Random(1);
  const usual = () => random.next() ** 6;
  const untilAlarm = (monitor, score, most) => {
    let count = 1;
    while (count < most && !monitor.observe(score())) count++;
    return count;
  };
  const fresh = () => createDriftMonitor(Array.from({ length: 1000 }, usual));
  const quiet = Array.from({ length: 200 }, () => untilAlarm(fresh(), usual, 100_000));
  yield {
    path: 'drift: runs of 100,000 scores with a false alarm',
    note: `${quiet.filter((count) => count < 100_000).length} of 200`,
  };
  for (const share of [0.5, 0.2, 0.1, 0.05]) {
    const delays = Array.from({ length: 200 }, () => {
      const monitor = fresh();
      untilAlarm(monitor, usual, 1000);
      return untilAlarm(monitor, () => (random.chance(share) ? 0.999 : usual()), 20_000);
    });
    yield { path: `drift: median delay once ${100 * share}% of scores are near 1`, note: `${median(delays)} scores` };
  }
}

module.exports = { fence, metrics, drift };
