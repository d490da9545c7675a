// Checks every family against PyTorch's values on the GPU, then prints the GPU benchmark. Without a GPU it checks that
// the CUDA libraries load and that `auto` falls back, and rehearses the rest on the CPU. LIBTORCH and BENCH_PYTHON choose
// the host's own PyTorch. It needs neither npm nor a network, so it also runs from the kit that `pack:cuda` makes.
const assert = require('node:assert');
const { execFileSync } = require('node:child_process');

async function findDevice() {
  const { loadDetector } = require('ragward');
  const outcome = await loadDetector({ device: 'cuda' }).catch((error) => error);
  if (outcome instanceof Error) assert.match(outcome.message, /no GPU is visible/);
  else await outcome.close();
  const detector = await loadDetector();
  const { device } = detector.stats();
  await detector.close();
  assert.equal(device, outcome instanceof Error ? 'cpu' : 'cuda:0');
  return device;
}

async function main() {
  await require('../dist/lib/setup/index.js').setUp({ cuda: true });
  const env = { ...process.env, RAGWARD_TEST_DEVICE: await findDevice() };
  const run = (...args) => execFileSync(process.execPath, args, { stdio: 'inherit', env });
  run('node_modules/vitest/vitest.mjs', 'run', 'test/parity/tiny');
  run('bench/index.js', 'gpu');
  if (env.RAGWARD_TEST_DEVICE === 'cpu') {
    console.log('The CUDA libraries load and `auto` falls back to the CPU. There is no GPU, so nothing ran on one.');
  }
}

main().catch((error) => {
  console.error(error.message);
  process.exit(1);
});
