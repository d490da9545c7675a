import { cpSync, existsSync, mkdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { build } from 'esbuild';
import { beforeAll, describe, expect, test } from 'vitest';
import { wheelsFolder } from '../../lib/setup/locations.js';
import { folder, ROOT, run } from '../helpers.js';
import { CLEAN, INJECTED } from '../texts.js';

const JOB = `createGuard().then(async (guard) => {
  const result = await guard.inspect({ query: 'When?', documents: ${JSON.stringify([CLEAN, INJECTED])} });
  if (result.verdict !== 'blocked') console.log(result.verdict, result.messages.length, leaks(result.context, result.separators), wilson(1, 1)[1]);
});`;
const ENTRIES = { createGuard: 'ragward', leaks: 'ragward/fence', wilson: 'ragward/metrics' };
const imports = Object.entries(ENTRIES)
  .map(([name, entry]) => `import { ${name} } from '${entry}';\n`)
  .join('');
const PROJECT = {
  'package.json': '{ "name": "user", "private": true }',
  'main.cjs':
    Object.entries(ENTRIES)
      .map(([name, entry]) => `const { ${name} } = require('${entry}');\n`)
      .join('') + JOB,
  'main.mjs': imports + JOB,
  'typed.mts': imports + JOB,
  'typed.cts': imports + JOB,
};
const RESULT = 'filtered 2 true 1\n';

/** Without what `npm test` tells its children, as in a user's shell. */
const OWN_SHELL = Object.fromEntries(
  Object.keys(process.env)
    .filter((name) => /^npm_(?!config_(registry|cache|cafile))/.test(name))
    .map((name) => [name, undefined]),
);

async function succeed(program, args, { env, ...options } = {}) {
  const result = await run(program, args, { ...options, env: { ...OWN_SHELL, ...env } });
  expect(result.status, result.stdout + result.stderr).toBe(0);
  return result.stdout;
}

async function expectWorks(cwd, env) {
  for (const main of ['main.cjs', 'main.mjs']) expect(await succeed('node', [main], { cwd, env })).toBe(RESULT);
  const types = ['--types', 'node', '--typeRoots', join(ROOT, 'node_modules/@types')];
  await succeed(
    join(ROOT, 'node_modules/.bin/tsc'),
    ['--noEmit', '--strict', '--module', 'node16', ...types, 'typed.mts', 'typed.cts'],
    { cwd },
  );
}

const install = (what, cwd, env, ...flags) =>
  succeed('npm', ['install', '--no-audit', '--no-fund', '--prefer-offline', ...flags, what], { cwd, env });

describe.skipIf(process.env.LIBTORCH)('the packed tarball', { timeout: 600_000 }, () => {
  let tarball;
  beforeAll(async () => {
    await succeed('npm', ['run', 'prebuilds']);
    const out = folder();
    tarball = join(
      out,
      (await succeed('npm', ['pack', '--silent', '--ignore-scripts', '--pack-destination', out]))
        .trim()
        .split('\n')
        .at(-1),
    );
  });

  /** Spares the download, and has no addon. */
  function homeWithLibtorch() {
    const home = folder();
    cpSync(wheelsFolder(), join(home, basename(wheelsFolder())), {
      recursive: true,
      filter: (path) => !/\/include$|cuda\.complete|_cuda|nvidia\/(?!cu13(\/lib(\/lib(cudart|cupti).*)?)?$)/.test(path),
    });
    return home;
  }

  test('passes publint and attw', async () => {
    await succeed('npx', ['publint', '--strict', tarball]);
    await succeed('npx', ['attw', tarball]);
  });

  test('installs with no compiler, and runs from a home that was moved, read-only, offline and not as root', async () => {
    const [cwd, home] = [folder(PROJECT), homeWithLibtorch()];
    await install(tarball, cwd, { RAGWARD_HOME: home, CXX: 'absent' });
    await expectWorks(cwd, { RAGWARD_HOME: home });

    const moved = `${home}-moved`;
    renameSync(home, moved);
    await succeed('chmod', ['a+rx', dirname(cwd), cwd]);
    await succeed('chmod', ['-R', 'a+rX,a-w', moved]);
    const options = {
      cwd,
      env: { RAGWARD_HOME: moved, HF_HUB_OFFLINE: '1', HOME: '/nonexistent', XDG_STATE_HOME: '' },
      ...(process.getuid() === 0 && { uid: 65534, gid: 65534 }),
    };
    try {
      expect(await succeed('node', ['main.cjs'], options)).toBe(RESULT);
      expect(await succeed('node', ['node_modules/.bin/ragward', 'setup'], options)).toMatch(/ragward is ready/);
      await succeed('node', ['node_modules/.bin/ragward', 'scan', 'package.json'], options);
    } finally {
      await succeed('chmod', ['-R', 'u+w', moved]);
    }
  });

  test('with install scripts off, names the command that mends it', async () => {
    const [cwd, env] = [folder(PROJECT), { RAGWARD_HOME: homeWithLibtorch(), CXX: 'absent' }];
    await install(tarball, cwd, env, '--ignore-scripts');
    expect((await run('node', ['main.cjs'], { cwd, env })).stderr).toContain('npx ragward setup');
    await succeed('npx', ['--no-install', 'ragward', 'setup'], { cwd, env });
    expect(await succeed('node', ['main.cjs'], { cwd, env })).toBe(RESULT);
    expect(
      (await run('node', ['node_modules/.bin/ragward', 'worker', '--redis', 'redis://127.0.0.1:1'], { cwd, env }))
        .stderr,
    ).toContain('npm install bullmq ioredis');
  });
});

test.runIf(existsSync(join(ROOT, '.git')))(
  'the last commit installs from a git URL',
  { timeout: 900_000 },
  async () => {
    const cwd = folder(PROJECT);
    await install(`git+file://${ROOT}`, cwd);
    await expectWorks(cwd);
  },
);

describe('a bundler', () => {
  async function bundled(source, external) {
    const cwd = folder({ 'route.mjs': source });
    mkdirSync(join(cwd, 'node_modules'));
    symlinkSync(ROOT, join(cwd, 'node_modules/ragward'));
    const { metafile } = await build({
      entryPoints: [join(cwd, 'route.mjs')],
      outfile: join(cwd, 'out.cjs'),
      bundle: true,
      platform: 'node',
      metafile: true,
      external,
    });
    return { inputs: Object.keys(metafile.inputs).join(), output: await succeed('node', ['out.cjs'], { cwd }) };
  }

  test('takes the pure entries whole', async () => {
    const { inputs, output } = await bundled(
      `${imports.replace(/.*\n/, '')}console.log(leaks('a', { begin: '<', end: '>' }), wilson(1, 1)[1]);`,
    );
    expect([output, /bindings|tokenizers/.test(inputs)]).toEqual(['false 1\n', false]);
  });

  test('needs one external for the rest', async () =>
    expect((await bundled(PROJECT['main.mjs'], ['ragward'])).output).toBe(RESULT));
});

test("the README's code runs", async () => {
  const [, source] = /```js\n(.*?)```/s.exec(readFileSync(join(ROOT, 'README.md'), 'utf8'));
  const cwd = folder();
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(ROOT, join(cwd, 'node_modules/ragward'));
  writeFileSync(join(cwd, 'readme.mjs'), source);
  const promised = [...source.matchAll(/console\.log\(.*\/\/ (.*)/g)].map(([, line]) => `${line}\n`).join('');
  expect(await succeed('node', ['readme.mjs'], { cwd })).toBe(promised);
});
