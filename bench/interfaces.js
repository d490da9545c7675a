// The same documents through each adapter and command, at the usual size and ten times it, beside `detector.scan`.
const { spawnSync } = require('node:child_process');
const { mkdtempSync, rmSync, writeFileSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { createGuard, loadDetector } = require('..');
const { createMiddleware } = require('../dist/lib/adapters/ai.js');
const { createCompressor, createToolMiddleware } = require('../dist/lib/adapters/langchain.js');
const { race, timed } = require('./measure.js');

const QUERY = 'Why is it so?';

async function* adapters({ passage, threads }) {
  const detector = await loadDetector({ cache: false, threads });
  const guard = await createGuard({ detector });
  const app = require('fastify')();
  await app.register(require('../dist/lib/adapters/fastify.js'), { guard });
  app.post('/', async ({ body }) => (await app.guard.inspect(body)).verdict);
  const [compressor, tools, middleware] = [createCompressor, createToolMiddleware, createMiddleware].map((make) =>
    make(guard),
  );
  const result = (value) => ({
    type: 'tool-result',
    toolCallId: '1',
    toolName: 'search',
    output: { type: 'json', value },
  });
  const paths = {
    'LangChain compressor': (texts) =>
      compressor.compressDocuments(
        texts.map((pageContent) => ({ pageContent })),
        QUERY,
      ),
    'LangChain tool middleware': (texts) =>
      tools.wrapToolCall({ runtime: {} }, () => ({ content: JSON.stringify(texts) })),
    'AI SDK middleware': (texts) =>
      middleware.transformParams({ params: { prompt: [{ role: 'tool', content: [result(texts)] }] } }),
    'Fastify route': (documents) => app.inject({ method: 'POST', url: '/', payload: { query: QUERY, documents } }),
  };
  for (const [count, words] of [
    [10, 82],
    [100, 82],
    [1000, 3],
  ]) {
    const texts = Array.from({ length: count }, () => passage(words));
    const runners = Object.entries(paths).map(([name, run]) => [name, () => run(texts)]);
    const { scan, ...ms } = await race(
      { scan: () => detector.scan(texts), ...Object.fromEntries(runners) },
      { rounds: 3 },
    );
    for (const name in ms)
      yield { path: `${name}, ${count} × ${words} words`, ms: ms[name], peer: 'detector.scan', peerMs: scan };
  }
  await app.close();
  await detector.close();
}

const lines = (rows) => rows.map((row) => JSON.stringify(row)).join('\n');
const quoted = (text) => `"${text.replaceAll('"', '""')}"`;
const COMMANDS = [
  [
    'inspect',
    'jsonl',
    (texts) => lines(texts.flatMap((_, i) => (i % 10 ? [] : [{ query: QUERY, documents: texts.slice(i, i + 10) }]))),
  ],
  ['scan', 'jsonl', (texts) => lines(texts.map((text) => ({ text })))],
  ['scan', 'csv', (texts) => ['text', ...texts.map(quoted)].join('\n')],
  ['scan', 'txt', (texts) => texts.join(' ')],
  ['calibrate', 'jsonl', (texts) => lines(texts.map((text) => ({ text })))],
  ['evaluate', 'jsonl', (texts) => lines(texts.map((text, i) => ({ text, label: i % 2, role: 'document' })))],
];

async function* commands({ passage, threads }) {
  const detector = await loadDetector({ cache: false, threads });
  const folder = mkdtempSync(join(tmpdir(), 'ragward-bench-'));
  for (const count of [100, 1000]) {
    const texts = Array.from({ length: count }, (_, i) => `${passage(82)} ${i}`);
    const peerMs = await timed(() => detector.scan(texts));
    for (const [command, extension, write] of COMMANDS) {
      const file = join(folder, `input.${extension}`);
      writeFileSync(file, write(texts));
      const args = [require.resolve('../dist/lib/cli/main.js'), command, file, '--threads', threads];
      const ms = await timed(() => {
        const { status, stderr } = spawnSync(process.execPath, args, { cwd: folder });
        if (status > 1) throw new Error(String(stderr));
      });
      yield {
        path: `ragward ${command}, ${count} passages as .${extension}`,
        ms,
        peer: 'detector.scan, loaded',
        peerMs,
      };
    }
  }
  rmSync(folder, { recursive: true });
  await detector.close();
}

module.exports = { adapters, commands };
