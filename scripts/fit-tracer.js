// Refits a file in models/tracer: node scripts/fit-tracer.js LABELLED_RETRIEVALS DETECTOR_POOLS MODEL [SETS_PER_CLASS]
const { writeFileSync } = require('node:fs');
const { basename, join } = require('node:path');
const { readRetrievals } = require('../dist/lib/evaluate/trace-all.js');
const { listFiles } = require('../dist/lib/files/walk.js');
const { groupBy } = require('../dist/lib/math.js');
const { Engine } = require('../dist/lib/tracer/engine.js');
const { fitTracer } = require('../dist/lib/training/fit-tracer.js');

const { readItems } = require('../dist/lib/training/pools.js');

const PROSE = /^doc:(web|wikipedia|news|help|government|answer|faq|qa|forum|product)/;

async function main(folder, pools, model, count = 450) {
  const rows = await readRetrievals(await listFiles([folder], ['jsonl']), true);
  const sources = [...groupBy(rows, ({ file }) => file).values()].map((some) => some.map(({ set }) => set));
  const prose = (await readItems([pools]))
    .filter(({ kind, language }) => PROSE.test(kind) && language === 'en')
    .map(({ text }) => text);
  const engine = await Engine.load({ model });
  const weights = {
    format: 1,
    model,
    fingerprint: engine.fingerprint,
    ...(await fitTracer(engine.prober, sources, prose, Number(count), 1)),
  };
  const rounded = (_, value) => (typeof value === 'number' ? Number(value.toFixed(4)) : value);
  writeFileSync(
    join(__dirname, '../models/tracer', `${basename(model)}.json`),
    `${JSON.stringify(weights, rounded, 2)}\n`,
  );
  await engine.close();
}

main(...process.argv.slice(2));
