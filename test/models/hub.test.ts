import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { openRepository } from '../../lib/hub/repository.js';
import { Checkpoint } from '../../lib/models/checkpoint.js';
import { folder } from '../helpers.js';

const COMMIT = 'c'.repeat(40);
const FILES = { 'config.json': '{}', 'model.safetensors': 'weights '.repeat(999), 'pytorch_model.bin': 'unwanted' };
const servers = [];
let requests, fault, cache;

async function listen(server) {
  servers.push(server.listen(0, '127.0.0.1'));
  await once(server, 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}

/** As the Hub does, it redirects to a content server on another origin. */
beforeEach(async () => {
  [requests, fault, cache] = [[], undefined, folder()];
  const content = await listen(
    createServer(({ method, url, headers }, response) => {
      requests.push({ method, url, authorization: headers.authorization });
      const body = FILES[url.slice(1)];
      response.setHeader('content-length', body.length);
      if (fault === 'cut' && method === 'GET') response.write(body.slice(0, -1), () => response.destroy());
      else response.end(fault === 'garbled' ? body.toUpperCase() : body);
    }),
  );
  const hub = await listen(
    createServer(({ method, url, headers }, response) => {
      requests.push({ method, url, authorization: headers.authorization });
      const name = url.split('/').at(-1);
      if (fault === 'gated' || !FILES[name]) return response.writeHead(fault === 'gated' ? 401 : 404).end();
      const etag = `"${createHash('sha256').update(FILES[name]).digest('hex')}"`;
      const described = method === 'HEAD' && { 'x-repo-commit': COMMIT, 'x-linked-etag': etag };
      response.writeHead(302, { location: `${content}/${name}`, ...described }).end();
    }),
  );
  for (const [name, value] of Object.entries({
    HF_ENDPOINT: hub,
    HF_HUB_CACHE: cache,
    RAGWARD_HOME: '',
    HF_HUB_OFFLINE: '',
    HF_TOKEN: 'secret',
  }))
    vi.stubEnv(name, value);
});

afterEach(() => {
  vi.unstubAllEnvs();
  for (const server of servers.splice(0)) server.close();
});

const fetchWeights = async () => (await (await Checkpoint.open('org/model')).weightFiles())[0];

test("fetches only what is needed, into Python's layout, with the token for the Hub alone", async () => {
  expect(await fetchWeights()).toBe(`${cache}/models--org--model/snapshots/${COMMIT}/model.safetensors`);
  expect(readFileSync(`${cache}/models--org--model/refs/main`, 'utf8')).toBe(COMMIT);
  expect(
    requests.filter(({ method }) => method === 'GET').map(({ url, authorization }) => ({ url, authorization })),
  ).toEqual([
    { url: `/org/model/resolve/${COMMIT}/config.json`, authorization: 'Bearer secret' },
    { url: '/config.json' },
    { url: `/org/model/resolve/${COMMIT}/model.safetensors`, authorization: 'Bearer secret' },
    { url: '/model.safetensors' },
  ]);
});

test('uses no network once cached, even for a file that is absent', async () => {
  const load = async () => [await fetchWeights(), await openRepository('org/model').fetch('chat_template.jinja')];
  const first = await load();
  requests.length = 0;
  expect(await load()).toEqual(first);
  expect(requests).toEqual([]);
});

test.each(['cut', 'garbled'])('never keeps a download that was %s', async (kind) => {
  await Checkpoint.open('org/model');
  fault = kind;
  await expect(fetchWeights()).rejects.toMatchObject({ code: 'MODEL' });
  expect(readdirSync(`${cache}/models--org--model/blobs`)).toHaveLength(1);
  fault = undefined;
  expect(readFileSync(await fetchWeights(), 'utf8')).toBe(FILES['model.safetensors']);
});

test('honours HF_HUB_OFFLINE, and explains a refusal', async () => {
  fault = 'gated';
  await expect(fetchWeights()).rejects.toThrow(/401.*HF_TOKEN/);
  requests.length = 0;
  vi.stubEnv('HF_HUB_OFFLINE', '1');
  await expect(fetchWeights()).rejects.toThrow(/HF_HUB_OFFLINE is set/);
  expect(requests).toEqual([]);
});

test('goes through a proxy', async () => {
  const tunnels = [];
  const proxy = createServer().on('connect', ({ url }, socket) => {
    tunnels.push(url);
    const target = connect(Number(url.split(':')[1]), '127.0.0.1', () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
    socket
      .on('error', () => {})
      .pipe(target.on('error', () => {}))
      .pipe(socket);
  });
  vi.stubEnv('http_proxy', await listen(proxy));
  vi.stubEnv('no_proxy', '');
  await fetchWeights();
  expect(tunnels).toContain(new URL(process.env.HF_ENDPOINT).host);
});
