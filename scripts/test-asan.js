// Builds the native core with AddressSanitizer, and runs the parity tests and the checkpoint fuzzers on it.
const { execFileSync } = require('node:child_process');

const library = (name) =>
  execFileSync(process.env.CXX || 'c++', [`-print-file-name=${name}`], { encoding: 'utf8' }).trim();
const env = { ...process.env, RAGWARD_SANITIZE: '1' };

execFileSync(process.execPath, ['scripts/bootstrap.js'], { env, stdio: 'inherit' });
execFileSync(process.execPath, ['node_modules/vitest/vitest.mjs', 'run', 'test/parity/tiny', 'test/models/damage'], {
  stdio: 'inherit',
  // Node is not built with it, so its runtime is preloaded. libtorch's singletons are never freed, by design.
  env: {
    ...env,
    LD_PRELOAD: `${library('libasan.so')} ${library('libstdc++.so')}`,
    ASAN_OPTIONS: 'detect_leaks=0:allocator_may_return_null=1',
  },
});
