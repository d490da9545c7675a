// npm run bench [-- SUITE...]. Run it on a quiet machine.
const { cpus } = require('node:os');
const { printTable } = require('../dist/lib/cli/output.js');
const { usableCores } = require('../dist/lib/runtime/cores.js');
const { guards } = require('./guards.js');
const { duration } = require('./measure.js');
const { python } = require('./python.js');
const { passageSource } = require('./texts.js');

const SUITES = {
  ...require('./detector.js'),
  ...require('./tracer.js'),
  ...require('./pure.js'),
  guards,
  ...require('./interfaces.js'),
  ...require('./shapes.js'),
};

async function main(names) {
  const suites = { ...SUITES, ...require('./gpu.js') };
  const unknown = names.find((name) => !suites[name]);
  if (unknown) throw new Error(`There is no suite ${unknown}. Choose from ${Object.keys(suites).join(', ')}.`);
  const threads = usableCores();
  let measured;
  const peak = () => {
    measured ??= python('peak', { threads });
    return measured;
  };
  const context = { threads, peak, passage: await passageSource() };
  console.log(`${cpus()[0].model}, ${threads} threads, Node ${process.versions.node}`);
  for (const name of names.length > 0 ? names : Object.keys(SUITES)) {
    console.error(`timing ${name}`);
    const rows = [];
    for await (const { path, ms, note, peer = '', peerMs, share, target = '' } of suites[name](context)) {
      const own = [duration(ms), note].filter(Boolean).join(', ');
      const ratio = peerMs ? `${(peerMs / ms).toFixed(2)}x` : '';
      rows.push([path, own, peer, duration(peerMs), ratio, target, share ? `${Math.round(100 * share)}%` : '']);
    }
    printTable(['Path', 'ragward', 'Peer', 'Its time', 'Ratio', 'Target', 'Of peak'], rows);
  }
  if (measured) console.log(`The int8 peak is ${Math.round(measured / 1e6)} GOP/s.`);
}

main(process.argv.slice(2)).catch((error) => {
  console.error(error);
  process.exit(2);
});
