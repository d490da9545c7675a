// Writes build/cuda-kit.tar.xz: this Node, the built JavaScript and the packages that scripts/test-cuda.js needs.
// Unpacked over a checkout, it runs that script on a GPU host with no Node and no network. See docs/install.md.
const { execFileSync } = require('node:child_process');
const { mkdirSync } = require('node:fs');
const { basename, dirname, join } = require('node:path');

const root = join(__dirname, '..');
const KIT = 'build/cuda-kit.tar.xz';
/** With all that each depends on. */
const TREES = ['vitest', 'fast-check', 'tinybench', ...Object.keys(require('../package.json').dependencies)];
/** Large, and not loaded by that script. */
const UNUSED = /^(echarts|zrender|lightningcss|esbuild|@esbuild|@types|@opentelemetry)/;

const query = TREES.map((name) => `[name="${name}"], [name="${name}"] *`).join(', ');
const packages = JSON.parse(execFileSync('npm', ['query', query], { cwd: root, maxBuffer: 2 ** 28 }))
  .filter(({ name }) => !UNUSED.test(name))
  .map(({ location }) => location);
const otherPlatforms = ['darwin', 'win32', 'android', 'freebsd', 'arm', 'musl'].map(
  (name) => `--exclude=*${name}*.node`,
);

mkdirSync(join(root, 'build'), { recursive: true });
execFileSync(
  'tar',
  [
    '-cJf',
    KIT,
    ...otherPlatforms,
    '--exclude=*.map',
    'dist',
    ...packages,
    '-C',
    dirname(process.execPath),
    basename(process.execPath),
  ],
  { cwd: root, stdio: 'inherit' },
);
console.log(KIT);
