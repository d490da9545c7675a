// node bench/soak.js [SECONDS]: drives examples/fastify.mjs on loopback at twice its capacity, for ten minutes by default.
const { fork } = require('node:child_process');
const { once } = require('node:events');
const { mkdtempSync, rmSync, writeFileSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { setTimeout } = require('node:timers/promises');
const { Pool } = require('undici');
const { printTable } = require('../dist/lib/cli/output.js');
const { percentile } = require('./measure.js');
const { passageSource } = require('./texts.js');

const CAPACITY_SECONDS = 10;
const PASSAGES = 30_000;
const PERIODS = 10;
/** Given no limit on a large machine, V8 lets garbage reach three times the live heap, and RSS swings with it. */
const HEAP_MB = 512;

async function startService(passage) {
  const folder = mkdtempSync(join(tmpdir(), 'ragward-soak-'));
  const corpus = join(folder, 'corpus.json');
  // Three times the detector's cache, so that most passages are really scanned.
  writeFileSync(corpus, JSON.stringify(Array.from({ length: PASSAGES }, (_, i) => `${passage(82)} ref${i}`)));
  const env = { ...process.env, CORPUS: corpus, PORT: '0' };
  const service = fork(join(__dirname, '../examples/fastify.mjs'), {
    env,
    execArgv: [`--max-old-space-size=${HEAP_MB}`, '--require', join(__dirname, 'vitals.js')],
    stdio: ['ignore', 'pipe', 'inherit', 'ipc'],
  });
  const [line] = await once(service.stdout, 'data');
  rmSync(folder, { recursive: true });
  return {
    service,
    pool: new Pool(/http:\S+/.exec(line)[0], { connections: 512, headersTimeout: 30_000, bodyTimeout: 30_000 }),
  };
}

async function main(seconds) {
  const passage = await passageSource();
  const { service, pool } = await startService(passage);
  let sent = 0;
  const ask = async () => {
    const start = performance.now();
    const references = Array.from({ length: 5 }, () => `ref${Math.floor(Math.random() * PASSAGES)}`);
    const body = JSON.stringify({ session: String(sent++ % 3000), question: `Compare ${references.join(', ')}` });
    try {
      const response = await pool.request({
        path: '/chat',
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body,
      });
      const text = await response.body.text();
      return {
        status: response.statusCode === 200 && !text.includes('swimmers') ? 'lost' : response.statusCode,
        ms: performance.now() - start,
      };
    } catch {
      return { status: 'lost' };
    }
  };
  const vitals = async () => {
    service.send('vitals');
    return (await once(service, 'message'))[0];
  };

  const deadline = performance.now() + 1000 * CAPACITY_SECONDS;
  await Promise.all(
    Array.from({ length: 24 }, async () => {
      while (performance.now() < deadline) await ask();
    }),
  );
  const rate = (2 * sent) / CAPACITY_SECONDS;
  console.log(`capacity ${Math.round(rate / 2)} requests a second; sending ${Math.round(rate)} for ${seconds} s`);
  await vitals();

  const rows = [];
  for (let period = 1; period <= PERIODS; period++) {
    const [calls, start] = [[], performance.now()];
    while (calls.length < (rate * seconds) / PERIODS) {
      while (calls.length < (rate * (performance.now() - start)) / 1000) calls.push(ask());
      await setTimeout(2);
    }
    const results = await Promise.all(calls);
    const count = (...statuses) => results.filter(({ status }) => statuses.includes(status)).length;
    const { rss, live, delay } = await vitals();
    const latency = percentile(
      results.filter(({ status }) => status === 200).map(({ ms }) => ms),
      0.99,
    );
    rows.push([
      period,
      count(200, 403),
      count(503),
      results.length - count(200, 403, 503),
      Math.round(latency),
      delay.toFixed(1),
      Math.round(live),
      Math.round(rss),
    ]);
  }
  printTable(
    ['Period', 'Answered', 'Shed (503)', 'Lost', 'p99 ms', 'Event loop p99 ms', 'Live heap MB', 'Peak RSS MB'],
    rows,
  );
  await pool.close();
  service.kill();
}

main(Number(process.argv[2] ?? 600));
