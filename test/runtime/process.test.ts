import { describe, expect, test } from 'vitest';
import { folder, script } from '../helpers.js';
import { INJECTED, PLANTED, PROSE, QUESTION } from '../texts.js';

const PRELUDE = `const ragward = require('ragward'); const text = ${JSON.stringify(INJECTED)}; const long = ${JSON.stringify(`${PROSE[0]} `)}.repeat(4000);`;
const program = (body, options) => script(`${PRELUDE} (async () => { ${body} })()`, options);

describe('the process', () => {
  test.each([
    [
      'ends by itself with an idle guard',
      "await (await ragward.createGuard()).inspect({ query: 'a', documents: [text] }); console.log('done');",
    ],
    ['stays for work in flight', "(await ragward.loadDetector()).scan([long]).then(() => console.log('done'));"],
    [
      'exits right after inference',
      "await (await ragward.loadDetector()).scan([text]); console.log('done'); process.exit(0);",
    ],
    [
      'exits during inference',
      "(await ragward.loadDetector()).scan([long]); console.log('done'); setTimeout(() => process.exit(0), 150);",
    ],
    [
      'exits during a gradient pass',
      `(await ragward.loadTracer({ paper: { a1: 3, a2: 2 } })).trace(${JSON.stringify({ query: QUESTION, documents: PLANTED })}); console.log('done'); setTimeout(() => process.exit(0), 120);`,
    ],
  ])('%s', async (_, body) => expect(await program(body)).toMatchObject({ status: 0, stdout: 'done\n' }));

  test('survives workers in turn, at once, and terminated while they scan', async () => {
    const work = `${PRELUDE} const { parentPort, workerData } = require('node:worker_threads');
      ragward.loadDetector().then(async (detector) => {
        parentPort.postMessage((await detector.scan([text]))[0].flagged);
        if (workerData) await detector.scan([long]);
      });`;
    const result = await program(`
      const { Worker } = require('node:worker_threads'); const { once } = require('node:events');
      const one = async (workerData) => {
        const worker = new Worker(${JSON.stringify(work)}, { eval: true, workerData });
        const exited = once(worker, 'exit');
        const [flagged] = await once(worker, 'message');
        if (workerData) setTimeout(() => worker.terminate(), 150);
        await exited;
        return flagged;
      };
      console.log([await one(), await one(), ...(await Promise.all([one(), one(true), one()])), await one()].join());`);
    expect(result).toMatchObject({ status: 0, stdout: 'true,true,true,true,true,true\n' });
  });

  test('keeps its memory flat over ten loads', async () => {
    const { stdout } = await program(
      `const sizes = [];
      for (let i = 0; i < 13; i++) {
        const detector = await ragward.loadDetector();
        await detector.scan([text.repeat(50)]);
        await detector.close();
        gc(); await new Promise((resolve) => setTimeout(resolve, 30));
        sizes.push(process.memoryUsage.rss() / 1e6);
      }
      console.log(sizes[12] - sizes[2]);`,
      { env: { NODE_OPTIONS: '--expose-gc' } },
    );
    expect(Number.parseFloat(stdout)).toBeLessThan(40);
  });
});

describe('without the native core', () => {
  const attempt =
    'console.log(ragward.wilson(1, 2).length, await ragward.createGuard().catch(({ code, message }) => code + message));';

  test('the pure parts work, and the load error names the cure', async () => {
    expect((await program(attempt, { env: { RAGWARD_HOME: folder() } })).stdout).toMatch(/^2 SETUP.*npx ragward setup/);
  });

  test('musl is named as the cause', async () => {
    const { stdout } = await program(`require('detect-libc').familySync = () => 'musl'; ${attempt}`, {
      env: { RAGWARD_HOME: folder() },
    });
    expect(stdout).toMatch(/SETUP.*musl \(Alpine\)/);
  });

  test.each([
    [{}, /pip.*apt-get install python3-pip/],
    [{ LIBTORCH: folder({ 'lib/libtorch_cpu.so': '' }) }, /CMake.*apt-get install cmake/],
    [
      { LIBTORCH: folder({ 'lib/libtorch_cpu.so': '' }), CXX: 'absent', PATH: process.env.PATH },
      /compiler.*apt-get install build-essential/,
    ],
    [{ LIBTORCH: folder() }, /has no lib\/libtorch_cpu.so/],
  ])('set-up names what is missing (%#)', async (env, message) => {
    const result = await script("require('./dist/lib/setup').setUp().catch((error) => console.log(error.message))", {
      env: { RAGWARD_HOME: folder(), PATH: '', LIBTORCH: '', ...env },
    });
    expect(result.stdout).toMatch(message);
  });
});
