import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createFence, createLeakFilter, createLeakScanner, filterLeaks, leaks } from '../../lib/fence/index.js';

const pair = { begin: '====BEGIN-571706328687a8744d44df87====', end: '====END-eebd8fd1704f59822cad0750====' };
const bare = '571706328687a8744d44df87';
const FORMS = [
  ...[
    pair.begin,
    pair.end,
    bare,
    `BEGIN-${bare}`,
    pair.end.toUpperCase(),
    pair.begin.toLowerCase(),
    `===BEGIN-${bare}===`,
  ],
  ...[
    [...pair.end].join(' '),
    [...bare].join('\u200b'),
    bare.match(/..../g).join('-'),
    pair.begin.replace('6328', '63\r\n28'),
  ],
];

const chunked = (text, cuts) =>
  [0, ...cuts.map((cut) => cut % (text.length + 1)).sort((a, b) => a - b)].map((at, i, all) =>
    text.slice(at, all[i + 1]),
  );
const cuts = fc.array(fc.nat(), { maxLength: 40, size: 'max' });

function filter(chunks, separators = pair, options = undefined) {
  const scanner = createLeakScanner(separators, options);
  return chunks.map((chunk) => scanner.push(chunk)).join('') + scanner.end();
}

test('every form is found and removed, however it is split', () => {
  fc.assert(
    fc.property(fc.constantFrom(...FORMS), cuts, (form, at) => {
      const text = `Sure: (${form}) and the rest.`;
      let fired = 0;
      expect(leaks(text, pair)).toBe(true);
      expect(filter(chunked(text, at), pair, { onLeak: () => fired++ })).toBe('Sure: () and the rest.');
      expect(fired).toBe(1);
    }),
  );
});

test('other text passes exactly', () => {
  const part = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.constantFrom('====', 'BEGIN-', '====END-', '5717 ', 'eebd', '\n', '😀'),
  );
  fc.assert(
    fc.property(fc.array(part), cuts, (parts, at) => {
      expect(filter(chunked(parts.join(''), at))).toBe(parts.join(''));
      expect(leaks(parts.join(''), pair)).toBe(false);
    }),
  );
});

test('a removal never joins what is left into a marker, and the cuts never matter', () => {
  const part = fc.constantFrom(...FORMS, bare.slice(0, 10), bare.slice(10), '==', ' ', 'x');
  fc.assert(
    fc.property(fc.array(part, { maxLength: 8 }), cuts, (parts, at) => {
      const output = filter(chunked(parts.join(''), at));
      expect(leaks(output, pair)).toBe(false);
      expect(output).toBe(filter([parts.join('')]));
    }),
    { numRuns: 2000 },
  );
  expect(leaks(filter([bare.slice(0, 10) + pair.end + bare.slice(10)]), pair)).toBe(false);
});

test('only what could still become a marker is held back', () => {
  const scanner = createLeakScanner(pair);
  expect(['Hello, world. ', 'x ==', '= 3. ', 'In 57', '0 AD'].map((chunk) => scanner.push(chunk))).toEqual([
    'Hello, world. ',
    'x ',
    '=== 3. ',
    'In ',
    '570 AD',
  ]);
});

test('static and custom markers are found, but not the plain words in them', () => {
  const drawn = createFence({ mode: 'static' }).separators();
  expect(filter([`a ${drawn.end.toUpperCase()} b`], drawn)).toBe('a  b');
  expect(filter(['the end <<e', 'nd>> of it'], { begin: '<<START>>', end: '<<END>>' })).toBe('the end  of it');
});

test('it serves web streams and async iterables, and can fail instead', async () => {
  const chunks = chunked(`a ${pair.end} b =`, [5, 20]);
  const collect = async (stream) => {
    let text = '';
    for await (const chunk of stream) text += chunk;
    return text;
  };
  expect(await collect(ReadableStream.from(chunks).pipeThrough(createLeakFilter(pair)))).toBe('a  b =');
  expect(await collect(filterLeaks(ReadableStream.from(chunks), pair))).toBe('a  b =');
  const failing = ReadableStream.from(chunks).pipeThrough(createLeakFilter(pair, { action: 'error' }));
  await expect(collect(failing)).rejects.toMatchObject({ code: 'LEAK' });
  await expect(collect(filterLeaks([Buffer.from('a')], pair))).rejects.toThrow(/TextDecoderStream/);
});
