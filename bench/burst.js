// Sends bursts of one-text calls to one side, and prints how long each burst and each call took.
const { readFileSync } = require('node:fs');
const { join } = require('node:path');
const { home } = require('../dist/lib/setup/locations.js');

async function load(side, threads) {
  if (side === 'ragward') {
    const detector = await require('..').loadDetector({ cache: false, threads });
    return (text) => detector.scan([text]);
  }
  const { pipeline } = await import('@huggingface/transformers');
  const options = {
    dtype: side,
    cache_dir: join(home(), 'bench-models'),
    session_options: { intraOpNumThreads: threads },
  };
  return pipeline('feature-extraction', 'Xenova/all-MiniLM-L6-v2', options);
}

async function main(side, threads) {
  const run = await load(side, Number(threads));
  const bursts = [];
  for (const texts of JSON.parse(readFileSync(0, 'utf8'))) {
    const start = performance.now();
    bursts.push(await Promise.all(texts.map((text) => run(text).then(() => performance.now() - start))));
  }
  const warm = bursts.slice(2);
  console.log(JSON.stringify({ totals: warm.map((calls) => Math.max(...calls)), calls: warm.flat() }));
}

main(...process.argv.slice(2));
