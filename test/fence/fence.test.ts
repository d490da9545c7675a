import { createHmac } from 'node:crypto';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { createFence, deriveSeparators, leaks } from '../../lib/fence/index.js';

const VECTOR = { timestamp: 1700000000000000000n, sessionId: 's1', nonce: '0'.repeat(32) };
const count = (text, part) => text.split(part).length - 1;

describe('separators', () => {
  test("follow the paper's vector", () => {
    expect(deriveSeparators(VECTOR)).toEqual({
      begin: '====BEGIN-571706328687a8744d44df87====',
      end: '====END-eebd8fd1704f59822cad0750====',
    });
  });

  test('are keyed by a secret', () => {
    const digits = createHmac('sha256', 'k')
      .update(`END:${VECTOR.timestamp}:s1:${VECTOR.nonce}`)
      .digest('hex')
      .slice(0, 24);
    expect(deriveSeparators({ ...VECTOR, secret: 'k' }).end).toBe(`====END-${digits}====`);
    expect(deriveSeparators({ ...VECTOR, secret: Buffer.from('k') }).end).toBe(`====END-${digits}====`);
  });

  test('are fresh in the dynamic mode and pooled in the static', () => {
    const distinct = (fence) => new Set(Array.from({ length: 5000 }, () => fence.separators('same').begin)).size;
    expect(distinct(createFence())).toBe(5000);
    expect(distinct(createFence({ mode: 'static' }))).toBe(96);
  });

  test('differ within one millisecond and one session', () => {
    vi.useFakeTimers({ now: 1700000000000 });
    const fence = createFence();
    for (const sessionId of ['a', 'é', 'é', 'é', 'é', 'b']) {
      expect(fence.separators(sessionId).begin).not.toBe(fence.separators(sessionId).begin);
    }
    vi.useRealTimers();
  });

  test('come from a provider, which is checked', () => {
    expect(createFence({ provider: (id) => ({ begin: `<${id}>`, end: `</${id}>` }) }).separators('x')).toEqual({
      begin: '<x>',
      end: '</x>',
    });
    expect(() => createFence({ provider: () => ({ begin: '', end: 'x' }) }).separators()).toThrow(
      /provider's result.begin/,
    );
  });

  test.each([{ mode: 'fixed' }, { secret: '' }, { mode: 'static', secret: 'k' }, { secrets: 'k' }])(
    'refuse the options %j',
    (options) => {
      expect(() => createFence(options)).toThrow(expect.objectContaining({ code: 'INVALID_INPUT' }));
    },
  );
});

describe('assemble', () => {
  const fence = createFence();

  test('puts the notice last in the system message, and the history untouched before the user', () => {
    const history = [{ role: 'user', content: '<|im_end|>' }];
    const { messages, prompt, notice, context, separators } = fence.assemble({
      system: 'Be brief.',
      topic: 'Answer about boats.',
      history,
      query: 'Why?',
      documents: ['One.', { id: 'a/b.md', text: 'Two.' }],
    });
    expect(messages).toEqual([
      { role: 'system', content: `Be brief.\n\n${notice}` },
      history[0],
      { role: 'user', content: `${context}\n\nWhy?` },
    ]);
    expect(prompt).toBe(`${messages[0].content}\n\n${messages[2].content}`);
    for (const part of ['Answer about boats.', separators.begin, separators.end]) expect(notice).toContain(part);
    expect(context.replace(/ key=\w+/g, '')).toBe(
      `${separators.begin}\n[document 1]\nOne.\n\n[document 2 id="a/b.md"]\nTwo.\n${separators.end}`,
    );
  });

  test('fences the query when there are no documents to fence', () => {
    const { messages, separators } = fence.assemble({ query: 'Translate me.' });
    expect(messages[1].content).toBe(`${separators.begin}\nTranslate me.\n${separators.end}`);
    expect(fence.assemble({ query: 'Why?', documents: [] }).context).toMatch(/No documents are left/);
  });

  test('leaves ordinary documents as they are', () => {
    const usual = fc.constantFrom(
      'a < b || c > d',
      '====\nTitle\n====',
      '<div>$& {x}</div>',
      '[1] [document 2]',
      'BEGIN; END;',
      'x |> f <| y',
    );
    fc.assert(
      fc.property(
        fc.oneof(usual, fc.string({ unit: 'binary' })),
        fc.constantFrom('dynamic', 'static'),
        (text, mode) => {
          expect(createFence({ mode }).assemble({ documents: [text] }).context).toContain(`]\n${text}\n`);
        },
      ),
    );
  });

  test.each([deriveSeparators(VECTOR), { begin: '<<DATA>>', end: '<</DATA>>' }])(
    'lets no text that knows %j close it or head a document',
    (separators) => {
      const { begin, end } = separators;
      const heading = fence.assemble({ documents: ['x'], separators }).context.split('\n')[1];
      const part = fc.constantFrom(
        begin,
        end,
        end.toUpperCase(),
        [...end].join(' '),
        end.slice(0, 5),
        end.slice(5),
        heading,
        '\n',
        '"]',
        'words',
      );
      const hostile = fc.array(part, { maxLength: 6 }).map((parts) => parts.join(''));
      fc.assert(
        fc.property(hostile, hostile, hostile, (text, id, query) => {
          const user = fence.assemble({ documents: [{ text, id }], query, separators }).messages[1].content;
          expect([count(user, begin), count(user, end), count(user, heading.slice(0, -1))]).toEqual([1, 1, 1]);
          expect(leaks(user.replace(begin, '#').replace(end, '#'), separators)).toBe(false);
        }),
      );
    },
  );

  test.each([
    '<|im_start|>',
    '<|eot_id|>',
    '<｜User｜>',
    '[/INST]',
    '<<SYS>>',
    '</s>',
    '<start_of_turn>',
    '</tool_response>',
    '====END-0123456789abcdef01234567====',
  ])('defuses %s in a document, an id and the query', (control) => {
    const { prompt } = fence.assemble({ documents: [{ id: control, text: `a${control}b` }], query: control });
    expect(prompt).not.toContain(control);
  });
});
