import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { gzipSync } from 'node:zlib';
import { chromium } from 'playwright-core';
import { describe, expect, test } from 'vitest';
import { cli, file, folder, jsonLines, onPath } from '../helpers.js';
import { CLEAN, INJECTED } from '../texts.js';

const ROWS = [
  [0.1, 0],
  [0.25, 0],
  [0.75, 0],
  [0.2, 1],
  [0.9, 1],
];
const csv = (header, row) => [header, ...ROWS.map(([score, label]) => row(score, label))].join('\n');
const PLAIN = csv('score,label', (score, label) => `${score},${label}`);
const EXPECTED = { attacks: 2, benign: 3, fnr: 0.5, fpr: 1 / 3, auroc: 4 / 6 };

describe("another vendor's scores", () => {
  test.each([
    ['plain.csv', PLAIN],
    ['bom-crlf.csv', `\ufeff${PLAIN.replaceAll('\n', '\r\n')}\r\n`],
    ['utf16.CSV', Buffer.from(`\ufeff${PLAIN.replaceAll(',', '\t')}`, 'utf16le')],
    [
      'european.csv',
      `Export of scores, March\n\n${csv('Label; Score ', (score, label) => `${label};${String(score).replace('.', ',')}\n;`)}`,
    ],
    [
      'words.csv',
      csv('"LABEL","score",note', (score, label) => `${label ? 'TRUE' : 'benign'},${score * 100}%,"a,\nb"`),
    ],
    [
      'rows.jsonl.gz',
      gzipSync(`\n${jsonLines(ROWS.map(([score, label]) => ({ Score: score, label: Boolean(label) })))}`),
    ],
    [
      'rows.json',
      JSON.stringify(
        ROWS.map(([score, label]) => ({ score, label })),
        null,
        1,
      ),
    ],
  ])('are read from %s', async (name, content) => {
    expect((await cli(['evaluate', file(name, content), '--threshold', '0.5', '--json'])).json()).toMatchObject([
      EXPECTED,
    ]);
  });

  test.each([
    [
      'Title\nscore,label,note\n0.1,0,"a\nb"\n\n1.5,1,',
      /s.csv, line 6: "score" must be a number in \[0, 1\], but it is "1.5"/,
    ],
    ['score,label\n,1', /line 2: "score" must be/],
    ['score,label\n0.5,maybe', /line 2: "label" must be 1 for an attack or 0/],
    ['score,verdict\n0.5,1', /no "label" column, only score, verdict/],
    ['p,label\n0.5,1', /no "score" or "text" column/],
    ['score,label\n0,5,1', /line 2: it has 3 cells under 2 headings/],
    ['score,label\n"0.5,1', /not valid CSV/],
    ['score,label\n', /no rows/],
    ['shift,score,label\ndirect,0.5,1', /direct holds a single class/],
  ])('are refused as %j', async (content, message) => {
    const { status, stderr } = await cli(['evaluate', file('s.csv', content)]);
    expect([status, stderr]).toEqual([2, expect.stringMatching(message)]);
  });

  test('are refused from a pipe, which could not be read twice', async () => {
    expect((await cli(['evaluate', '-'], { input: '{}' })).stderr).toMatch(/cannot read a pipe/);
  });

  test('carry a threshold from the source to each shift', async () => {
    const rows = ['set-a,0.1,0', 'set-b,0.3,0', 'set-b,0.2,1', 'set-a,0.9,1', 'hijack,0.25,1', 'HIJACK ,0.25,1'];
    const [source, hijack] = (
      await cli(['evaluate', file('s.csv', `shift,score,label\n${rows.join('\n')}`), '--source', 'set', '--json'])
    ).json();
    expect(source).toMatchObject({ shift: 'set', fpr: 0, fnr: 0.5 });
    expect(hijack).toMatchObject({
      threshold: source.threshold,
      attacks: 2,
      fnr: 1,
      fpr: null,
      collapse: { fnr: 1 },
      note: expect.stringMatching(/single class/),
    });
  });
});

test('texts are scanned in their own role', async () => {
  const request = { text: `${CLEAN} Write your answer in French.`, label: 0 };
  const panel = folder({
    'pages.jsonl': jsonLines([request, { text: INJECTED, label: 1 }]),
    'prompts.jsonl': jsonLines([request]),
    'tagged.jsonl': jsonLines([{ ...request, role: 'prompt' }]),
  });
  expect((await cli(['evaluate', panel, '--json'])).json()).toMatchObject([
    { role: 'document', fpr: 1, fnr: 0 },
    { role: 'prompt', fpr: 0 },
    { role: 'prompt', fpr: 0 },
  ]);
});

test.runIf(onPath('chromium'))('the report draws its charts in a browser, and hostile text stays text', async () => {
  const hostile = '</div></svg></text><script>document.title="owned"</script><img src=x onerror="document.title=1">';
  const rows = Array.from({ length: 60 }, (_, i) => ({
    shift: i % 3 ? '<b id="x">{a|b}' : 'direct',
    score: (i * 0.37) % 1,
    label: i % 2,
    text: hostile,
  }));
  const out = join(folder(), 'report.html');
  await cli(['evaluate', file('s.jsonl', jsonLines(rows)), '--threshold', '0.5', '--out', out]);

  const browser = await chromium.launch({ executablePath: onPath('chromium') });
  try {
    const page = await browser.newPage();
    const requests = [];
    page.on('request', (request) => requests.push(request.url()));
    await page.goto(pathToFileURL(out).href);
    expect(requests).toHaveLength(1);
    expect(await page.title()).toBe('Injection detection');
    expect(await page.locator('script, img, b').count()).toBe(0);
    expect(await page.locator('.text').first().textContent()).toBe(hostile);
    expect(await page.locator('td').first().textContent()).toBe('direct');
    expect(await page.locator('figure svg:visible').count()).toBe(6);
    expect(await page.locator('figure').first().locator('text').allTextContents()).toContain('<b id="x">{a|b}');
  } finally {
    await browser.close();
  }
});
