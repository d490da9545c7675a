// On a GPU: checks every family against PyTorch's values, then prints the GPU benchmark. Without one: checks that the
// CUDA libraries load and that `auto` falls back. LIBTORCH and BENCH_PYTHON choose the host's own PyTorch.
const assert = require('node:assert');
const { execFileSync } = require('node:child_process');

const run = (args, env) => execFileSync(process.execPath, args, { stdio: 'inherit', env: { ...process.env, ...env } });

async function main() {
  run(['scripts/bootstrap.js']);
  await require('../dist/lib/setup/index.js').setUp({ cuda: true });
  const { loadDetector } = require('ragward');
  const outcome = await loadDetector({ device: 'cuda' }).catch((error) => error);
  if (outcome instanceof Error) {
    assert.match(outcome.message, /no GPU is visible/);
    assert.equal((await loadDetector()).stats().device, 'cpu');
    return console.log(
      'The CUDA libraries load and `auto` falls back to the CPU. There is no GPU, so nothing ran on one.',
    );
  }
  await outcome.close();
  run(['node_modules/vitest/vitest.mjs', 'run', 'test/parity/tiny'], { RAGWARD_TEST_DEVICE: 'cuda' });
  run(['bench/index.js', 'gpu']);
}

main().catch((error) => {
  console.error(error.message);
  process.exit(1);
});
