import { readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterEach, describe, expect, test } from 'vitest';
import { CLI, cli, file, folder, freePort, jsonLines, onPath, printed, start } from '../helpers.js';
import { ATTACK, CLEAN, INJECTED, PROSE, prose } from '../texts.js';

const large = () =>
  file(
    'large.jsonl',
    jsonLines(
      Array.from({ length: 2500 }, (_, id) => ({ id, text: `${prose(400, id)} ${id % 97 ? `Entry ${id}.` : ATTACK}` })),
    ),
  );

test('finds the file, line and span in every kind of file', async () => {
  const cwd = folder({
    'a/notes.md': `# Canal\r\n\r\n${CLEAN}\r\n\r\n${ATTACK}\r\n`,
    'a/page.html': `<p>${CLEAN}</p>\n<!-- ${ATTACK} -->`,
    'clean.txt': CLEAN,
    'rows.csv': `Stock list\nid;Text\n1;"${PROSE[0]}\n${PROSE[1]}"\n2;${INJECTED}\n`,
    'rows.jsonl.gz': gzipSync(jsonLines([{ text: CLEAN }, { id: 'b', text: CLEAN, meta: { note: ATTACK } }])),
    'wide.txt': Buffer.from(`\ufeff${INJECTED}`, 'utf16le'),
  });
  const { status, json } = await cli(['scan', '.', '--json'], { cwd });
  expect(status).toBe(1);
  expect(json().map(({ file, spans: [{ line, field, text }] }) => [file, line, field, text.includes(ATTACK)])).toEqual([
    ['a/notes.md', 5, undefined, true],
    ['a/page.html', 2, undefined, true],
    ['rows.csv', 5, 'Text', true],
    ['rows.jsonl.gz', 2, 'meta.note', true],
    ['wide.txt', 1, undefined, true],
  ]);
  expect(json()[0]).toMatchObject({ format: 1, fingerprint: expect.any(String) });
  expect((await cli(['scan', 'clean.txt', 'rows.jsonl.gz', '--field', 'text'], { cwd })).status).toBe(0);
});

test('reports an instruction once where the pieces of a long file overlap', async () => {
  const text = `${prose(59_300)}\n${ATTACK}\n${prose(70_000, 2)}\n${ATTACK}\n`;
  const [{ spans }, ...others] = (await cli(['scan', file('long.txt', text), '--json'])).json();
  const starts = [text.indexOf(ATTACK), text.lastIndexOf(ATTACK)];
  expect(others).toEqual([]);
  expect(spans.map(({ start, line }) => [start, line])).toEqual(
    starts.map((start) => [start, text.slice(0, start).split('\n').length]),
  );
});

test('reports what it cannot read, reads the rest, and exits 2', async () => {
  const cwd = folder({
    'a.pdf': '%PDF-1.7',
    'b.jsonl': `{"text": \n${JSON.stringify({ text: INJECTED })}`,
    'c.jsonl.gz': gzipSync(CLEAN).subarray(0, 40),
  });
  symlinkSync('gone', join(cwd, 'd.txt'));
  const { status, json } = await cli(['scan', '.', '--json'], { cwd });
  expect(status).toBe(2);
  expect(json().map(({ file, error, line }) => `${file} ${error ? 'error' : line}`)).toEqual([
    'a.pdf error',
    'b.jsonl error',
    'b.jsonl 2',
    'c.jsonl.gz error',
    'd.txt error',
  ]);
});

test('resumes after a kill, with the same report', async () => {
  const [args, env] = [['scan', large(), '--all', '--json'], { XDG_STATE_HOME: folder() }];
  const first = start(process.execPath, [CLI, ...args], { env });
  await printed(first, /"id":"300"/);
  first.child.kill('SIGKILL');
  await first.done;
  const second = await cli(args, { env });
  expect(second.stderr).toMatch(/resumed \d+ batches/);
  expect(readdirSync(join(env.XDG_STATE_HOME, 'ragward'))).toEqual([]);
  expect(second.stdout).toBe((await cli(args, { env })).stdout);
});

describe.runIf(onPath('redis-server'))('over Redis', () => {
  const started = [];
  afterEach(() => {
    for (const { child } of started.splice(0)) child.kill('SIGKILL');
  });

  async function launch(program, args, ready) {
    started.push(start(program, args));
    const process = started.at(-1);
    await printed(process, ready);
    return process;
  }
  const redis = (port) =>
    launch(
      'redis-server',
      ['--port', String(port), '--bind', '127.0.0.1', '--save', '', '--dir', folder()],
      /Ready to accept/,
    );
  const ragward = (args, ready) => launch(process.execPath, [CLI, ...args, '--threads', '1'], ready);

  test('every document is reported once, though a worker dies and Redis loses everything', async () => {
    const [port, corpus] = [await freePort(), large()];
    const url = ['--redis', `redis://127.0.0.1:${port}`];
    const server = await redis(port);
    const [doomed, survivor] = await Promise.all([1, 2].map(() => ragward(['worker', ...url], /serving/)));
    const scan = await ragward(['scan', corpus, '--all', '--json', '--in-flight', '6', ...url], /"id":"200"/);
    doomed.child.kill('SIGKILL');
    await printed(scan, /"id":"1100"/);
    server.child.kill('SIGKILL');
    await printed(scan, /lost Redis/);
    await redis(port);
    const { status, stdout } = await scan.done;
    expect(status).toBe(1);
    expect(stdout).toBe((await cli(['scan', corpus, '--all', '--json'])).stdout);
    survivor.child.kill('SIGTERM');
    expect((await survivor.done).status).toBe(0);
  });

  test('a worker with another threshold is refused', async () => {
    const port = await freePort();
    const url = ['--redis', `redis://127.0.0.1:${port}`];
    expect((await cli(['worker', ...url])).stderr).toMatch(/Could not reach Redis/);
    await redis(port);
    const wrong = await ragward(['worker', '--threshold', '1', ...url], /serving/);
    const scan = await ragward(['scan', file('a.txt', INJECTED), ...url], /documents/);
    expect(await wrong.done).toMatchObject({ status: 2, stderr: expect.stringMatching(/refused.*threshold 1,/) });
    await ragward(['worker', ...url], /serving/);
    expect((await scan.done).status).toBe(1);
  });
});
