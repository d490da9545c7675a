import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, vi } from 'vitest';

export const ROOT = join(__dirname, '..');
export const CLI = join(ROOT, 'dist/lib/cli/main.js');
export const PARITY = join(ROOT, 'test/fixtures/parity');

const scratch = mkdtempSync(join(tmpdir(), 'ragward-test-'));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

/** A new folder with these files in it. */
export function folder(files = {}) {
  const path = mkdtempSync(join(scratch, 'f'));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(path, name)), { recursive: true });
    writeFileSync(join(path, name), content);
  }
  return path;
}

export function file(name, content) {
  return join(folder({ [name]: content }), name);
}

export function jsonLines(rows) {
  return rows.map((row) => `${JSON.stringify(row)}\n`).join('');
}

export function start(program, args, { input = '', env = {}, cwd = ROOT, ...options } = {}) {
  const child = spawn(program, args, { cwd, env: { ...process.env, XDG_STATE_HOME: scratch, ...env }, ...options });
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'])
    child[stream].setEncoding('utf8').on('data', (text) => (output[stream] += text));
  child.stdin.on('error', () => {}).end(input);
  const done = once(child, 'close').then(([status, signal]) => ({
    ...output,
    status,
    signal,
    json: () =>
      output.stdout
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line)),
  }));
  return { child, output, done };
}

export const run = (program, args, options) => start(program, args, options).done;
export const cli = (args, options) => run(process.execPath, [CLI, ...args], options);
export const script = (source, options) => run(process.execPath, ['-e', source], options);

/** The largest difference, over the largest expected value. */
export function relativeError(actual, expected) {
  if (actual.length !== expected.length)
    throw new Error(`${actual.length} values where ${expected.length} are expected`);
  const largest = (values) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  return largest(expected.map((value, i) => actual[i] - value)) / largest(expected);
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Waits until a started program has printed something. */
export function printed({ output }, pattern) {
  return vi.waitUntil(() => pattern.exec(output.stdout + output.stderr), { timeout: 120_000, interval: 20 });
}

/** The path of a program that a test needs. The test is skipped without it, except in CI. */
export function onPath(name) {
  const path = process.env.PATH.split(':')
    .map((folder) => join(folder, name))
    .find(existsSync);
  if (!path && process.env.CI) throw new Error(`${name} is not on the PATH`);
  return path;
}
