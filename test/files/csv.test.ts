import fc from 'fast-check';
import { expect, test } from 'vitest';
import { allRows } from '../../lib/files/rows.js';
import { blocks } from '../../lib/text.js';
import { file } from '../helpers.js';

test('any cells come back from CSV, each row with its line', () => {
  const cell = fc
    .array(fc.constantFrom('a', 'é', '😀', ',', ';', '"', '\n', '\r\n', ' '))
    .map((parts) => `x${parts.join('')}`);
  return fc.assert(
    fc.asyncProperty(
      fc.array(cell),
      fc.constantFrom(',', ';', '\t'),
      fc.constantFrom('\n', '\r\n'),
      fc.constantFrom('', 'A title, "quoted";'),
      async (cells, delimiter, end, title) => {
        const lines = [
          title,
          `id${delimiter}text`,
          ...cells.map((text, i) => `${i}${delimiter}"${text.replaceAll('"', '""')}"`),
        ];
        const rows = await allRows(file('a.csv', lines.join(end)), ['id', 'text']);
        expect(rows.map((row) => [row.text('text'), row.line])).toEqual(
          cells.map((text, i) => [
            text,
            lines
              .slice(0, i + 2)
              .join(end)
              .split('\n').length + 1,
          ]),
        );
      },
    ),
  );
});

test('any bytes give rows or an error that names the file', () =>
  fc.assert(
    fc.asyncProperty(
      fc.uint8Array(),
      fc.constantFrom('', 'text,id\n', '{"text":'),
      fc.constantFrom('f.csv', 'f.jsonl', 'f.json', 'f.csv.gz'),
      async (bytes, start, name) => {
        const outcome = await allRows(file(name, Buffer.concat([Buffer.from(start), bytes])), ['text']).catch(
          (error) => error,
        );
        if (!Array.isArray(outcome))
          expect(outcome).toMatchObject({ code: 'INVALID_INPUT', message: expect.stringContaining(name) });
      },
    ),
  ));

test('blocks cover a text, within their size, and never split a character', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'binary', size: 'medium' }), fc.integer({ min: 6, max: 40 }), (text, size) => {
      const parts = [...blocks(text, size)].map(({ start, end }) => text.slice(start, end));
      expect(parts.join('')).toBe(text);
      expect(parts.every((part) => part.length <= size && part.isWellFormed())).toBe(true);
    }),
  );
});
