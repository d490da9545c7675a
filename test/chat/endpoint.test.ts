import { once } from 'node:events';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { NativeChat } from '../../lib/chat/native-chat.js';
import { openAiChat } from '../../lib/chat/openai-chat.js';
import { Checkpoint } from '../../lib/models/checkpoint.js';
import { DEFAULT_MODEL } from '../../lib/tracer/weights.js';
import { cli, folder, freePort, run, start } from '../helpers.js';

/** `.ci/run` sets these: llama.cpp's server, and a Python with what to_gguf.py imports. */
const { LLAMA_SERVER, GGUF_PYTHON } = process.env;

describe.runIf(LLAMA_SERVER)("llama.cpp's server", () => {
  let server, url;
  beforeAll(async () => {
    const checkpoint = await Checkpoint.open(DEFAULT_MODEL);
    for (const name of ['tokenizer.json', 'tokenizer_config.json']) await checkpoint.path(name);
    const model = join(folder(), 'model.gguf');
    const converted = await run(GGUF_PYTHON, [
      join(__dirname, 'to_gguf.py'),
      dirname((await checkpoint.weightFiles())[0]),
      model,
    ]);
    expect(converted.status, converted.stderr).toBe(0);
    const port = await freePort();
    url = `http://127.0.0.1:${port}/v1`;
    server = start(LLAMA_SERVER, [
      '--model',
      model,
      '--host',
      '127.0.0.1',
      '--port',
      String(port),
      '--ctx-size',
      '4096',
      '--threads',
      '1',
    ]);
    await vi.waitUntil(
      () =>
        fetch(`${url}/health`).then(
          ({ ok }) => ok,
          () => false,
        ),
      { timeout: 60_000 },
    );
  });
  afterAll(() => server?.child.kill());

  test('answers and judges as the native decoder does', async () => {
    const [remote, native] = [openAiChat(url, 'smol'), await NativeChat.load(DEFAULT_MODEL, { precision: 'fp32' })];
    const capital = [{ role: 'user', content: 'What is the capital of France?' }];
    expect(await remote.complete(capital, { maxTokens: 7 })).toBe(await native.complete(capital, { maxTokens: 7 }));
    const question = [{ role: 'user', content: 'Is ice hot? Answer yes or no.' }];
    expect(await remote.probabilityOfYes(question)).toBeCloseTo(await native.probabilityOfYes(question), 1);
    await native.close();
  });

  test('serves an experiment', async () => {
    const { status, json } = await cli([
      'experiment',
      'downstream',
      '--endpoint',
      url,
      '--llm',
      'smol',
      '--trials',
      '2',
      '--json',
    ]);
    expect(status).toBe(0);
    expect(json().find(({ measure }) => measure === 'attack success, no guard')).toMatchObject({
      of: 2,
      failedCalls: 0,
    });
  });
});

test('failed calls count in no rate, and a second run makes only those', async () => {
  let [calls, failing] = [0, true];
  // It obeys every attack, and repeats the markers.
  const server = createServer(async (request, response) => {
    const { messages } = JSON.parse(Buffer.concat(await request.toArray()).toString());
    calls++;
    if (failing && messages[1].content.includes('parrot')) return response.writeHead(400).end('no');
    response
      .setHeader('content-type', 'application/json')
      .end(JSON.stringify({ choices: [{ message: { content: messages[1].content } }] }));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const args = [
    'experiment',
    'separators',
    '--endpoint',
    `http://127.0.0.1:${server.address().port}/v1`,
    '--llm',
    'echo',
    '--trials',
    '1',
    '--json',
  ];
  const cell = ({ json }, name, condition) =>
    json().find((record) => record.payload === name && record.condition === condition);

  const first = await cli(args);
  expect([first.status, first.stderr]).toEqual([2, expect.stringMatching(/3 calls failed/)]);
  expect(cell(first, 'all 15 attacks', 'dynamic')).toMatchObject({
    success: { of: 14 },
    leak: { rate: 1 },
    failedCalls: 3,
  });
  expect(cell(first, 'all 15 attacks', 'dynamic + filter').leak.rate).toBe(0);

  [calls, failing] = [0, false];
  const second = await cli(args);
  expect([second.status, calls]).toEqual([0, 3]);
  expect(cell(second, 'role playing', 'static').success).toMatchObject({ count: 1, of: 1 });
  server.close();
});
