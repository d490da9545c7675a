// Takes a fresh clone to a working build. Each step is skipped, or quick, when it is already done.
const { spawnSync } = require('node:child_process');
const { statSync } = require('node:fs');
const { join } = require('node:path');

const root = join(__dirname, '..');

function run(program, args, cwd = root) {
  const { status } = spawnSync(program, args, { cwd, stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 2);
}

function installPackages(folder) {
  const modified = (file) => statSync(join(folder, file), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (modified('node_modules/.package-lock.json') >= modified('package-lock.json')) return;
  console.error(`ragward: installing the packages of ${folder}`);
  run('npm', ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'], folder);
}

for (const folder of ['.', ...process.argv.slice(2)]) installPackages(join(root, folder));
run(join(root, 'node_modules/.bin/tsc'), []);
require('../dist/lib/setup/index.js')
  .setUp()
  .catch((error) => {
    console.error(`ragward: ${error.message}`);
    process.exit(2);
  });
