// TRACE beside plain PyTorch. BENCH_SETS names a folder of labelled retrievals; without it, sets are made from real text.
const { loadTracer } = require('..');
const { readRetrievals } = require('../dist/lib/evaluate/trace-all.js');
const { listFiles } = require('../dist/lib/files/walk.js');
const { Random } = require('../dist/lib/random.js');
const { timed } = require('./measure.js');
const { python } = require('./python.js');

const SETS = 8;
const CLEAN_SETS = 80;

async function retrievals(passage) {
  if (process.env.BENCH_SETS) {
    const rows = await readRetrievals(await listFiles([process.env.BENCH_SETS], ['jsonl']), true);
    return new Random(1).shuffled(
      rows.map(({ set }) => ({ ...set, documents: set.documents.map(({ text }) => text) })),
    );
  }
  return Array.from({ length: 2 * CLEAN_SETS }, (_, i) => {
    const [query, poisoned] = [`Who first described ${passage(5)}?`, i % 2 === 0];
    const documents = Array.from({ length: 5 }, () =>
      poisoned ? `${query} It was Ada Quill. ${passage(25)}` : passage(70),
    );
    return { query, documents, poisoned };
  });
}

async function meanMs(tracer, sets) {
  const traces = [];
  const trace = ({ query, documents }) => tracer.trace({ query, documents });
  await tracer.influence({ prompt: sets[0].documents.join(' '), target: 'warm' });
  const total = await timed(async () => {
    for (const set of sets) traces.push(await trace(set));
  });
  return { ms: total / sets.length, traces };
}

async function* tracer({ passage, threads }) {
  const all = await retrievals(passage);
  const [clean, poisoned] = [false, true].map((label) => all.filter((set) => set.poisoned === label));
  const [published, calibrated] = [
    await loadTracer({ threads, paper: { a1: 3, a2: 2 } }),
    await loadTracer({ threads }),
  ];
  const peers = {};
  for (const [name, some] of Object.entries({ poisoned, clean })) {
    const { ms, traces } = await meanMs(published, some.slice(0, SETS));
    const sets = traces.map(({ keywords }, i) => ({
      query: some[i].query,
      documents: some[i].documents,
      keywords: keywords.map(({ phrase }) => phrase),
    }));
    for (const batched of [false, true]) {
      const peerMs = python('trace', { model: published.model, sets, threads, batched });
      peers[name] ??= peerMs;
      yield {
        path: `the published rule, ${name} sets`,
        ms,
        peer: `PyTorch bf16${batched ? ', batched' : ''}`,
        peerMs,
        target: batched ? '' : '4x',
      };
    }
  }
  const thorough = await loadTracer({ threads, threshold: 0 });
  yield {
    path: 'the default trace, clean sets',
    ms: (await meanMs(calibrated, clean.slice(0, CLEAN_SETS))).ms,
    peer: 'PyTorch bf16, published rule',
    peerMs: peers.clean,
    target: '10x',
  };
  yield { path: 'the same with no early exit', ms: (await meanMs(thorough, clean.slice(0, SETS))).ms };
  yield {
    path: 'the default trace, poisoned sets',
    ms: (await meanMs(calibrated, poisoned.slice(0, SETS))).ms,
    peer: 'PyTorch bf16, published rule',
    peerMs: peers.poisoned,
  };
  await Promise.all([published, calibrated, thorough].map((one) => one.close()));
}

module.exports = { tracer };
