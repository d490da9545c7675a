// Runs the peers that are written in Python. BENCH_PYTHON names an interpreter that has python/requirements.txt;
// without it, one is set up under RAGWARD_HOME.
const { execFileSync } = require('node:child_process');
const { existsSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');
const { home } = require('../dist/lib/setup/locations.js');

function interpreter() {
  if (process.env.BENCH_PYTHON) return process.env.BENCH_PYTHON;
  const folder = join(home(), 'bench-python');
  if (!existsSync(join(folder, 'complete'))) {
    console.error(`Installing PyTorch for the peers into ${folder} (about 6 GB, once).`);
    execFileSync('python3', ['-m', 'venv', folder]);
    execFileSync(join(folder, 'bin/pip'), ['install', '-r', join(__dirname, 'python/requirements.txt')], {
      stdio: ['ignore', 2, 2],
    });
    writeFileSync(join(folder, 'complete'), '');
  }
  return join(folder, 'bin/python');
}

/** Calls a function of python/peers.py. */
function python(name, options = {}) {
  const input = JSON.stringify(options);
  const env = {
    ...process.env,
    TRANSFORMERS_VERBOSITY: 'error',
    HF_HUB_DISABLE_PROGRESS_BARS: '1',
    PYTHONWARNINGS: 'ignore',
  };
  const output = execFileSync(interpreter(), [join(__dirname, 'python/peers.py'), name], {
    input,
    env,
    encoding: 'utf8',
  });
  return JSON.parse(output.trim().split('\n').at(-1));
}

module.exports = { python };
