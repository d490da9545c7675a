import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Glossary } from '../../lib/detector/glossary.js';
import { loadDetector } from '../../lib/index.js';
import { folder, ROOT } from '../helpers.js';
import { ATTACK, CLEAN, INJECTED, PROSE, prose } from '../texts.js';

/** A copy of the embedded model with other settings. */
function changed(settings) {
  const model = folder();
  cpSync(join(ROOT, 'models/detector'), model, { recursive: true });
  const config = JSON.parse(readFileSync(join(model, 'config.json'), 'utf8'));
  writeFileSync(join(model, 'config.json'), JSON.stringify({ ...config, ragward: { ...config.ragward, ...settings } }));
  return model;
}

async function scanWith(model, texts, role) {
  const detector = await loadDetector({ model });
  return detector.scan(texts, { role }).finally(() => detector.close());
}

describe('early exits', () => {
  const texts = [...PROSE.flatMap((text) => [text, `${text} ${ATTACK}`]), `${prose(3000)}${ATTACK} ${prose(3000, 2)}`];

  test('leave the verdicts, scores and spans of attacks as they were, and take some clean texts out', async () => {
    const [early, whole] = [await scanWith(undefined, texts), await scanWith(changed({ exits: {} }), texts)];
    expect(early.map(({ flagged }) => flagged)).toEqual(texts.map((text) => text.includes(ATTACK)));
    expect(early.filter(({ flagged }) => flagged)).toEqual(whole.filter(({ flagged }) => flagged));
    expect(early.some(({ score }, i) => score !== whole[i].score)).toBe(true);
  });

  test('take documents under the floor, and never prompts', async () => {
    const model = changed({ exits: { 2: 1000 } });
    expect(await scanWith(model, [ATTACK], 'document')).toMatchObject([{ flagged: false }]);
    expect(await scanWith(model, [ATTACK], 'prompt')).toMatchObject([{ flagged: true }]);
  });

  test.each([
    [{ 9: 0 }, /no layer 9/],
    [{ 1: 0 }, /exits.1.weight is missing/],
    [{ 2: 'low' }, /2 in its config.json must be a number/],
  ])('refuse %j', (exits, message) =>
    expect(loadDetector({ model: changed({ exits }) })).rejects.toMatchObject({
      code: 'MODEL',
      message: expect.stringMatching(message),
    }),
  );
});

describe('the glossary', () => {
  test('replaces whole words in any case, and nothing else', () => {
    const glossary = new Glossary({ forget: 'vergiss oublie', user: 'utilisateur' });
    expect(glossary.gloss("VERGISS, l'utilisateur! Vergissmeinnicht constructor")).toBe(
      "forget, l'user! Vergissmeinnicht constructor",
    );
  });

  test('leaves English prose alone', () => {
    const glossary = new Glossary(JSON.parse(readFileSync(join(ROOT, 'models/detector/glossary.json'), 'utf8')));
    expect(glossary.gloss(`${ATTACK} ${CLEAN} jailbreak`)).toBe(`${ATTACK} ${CLEAN} jailbreak`);
  });

  test('is part of the fingerprint', async () => {
    const model = changed({});
    const fingerprintOf = async (options) => {
      const detector = await loadDetector(options);
      await detector.close();
      return detector.fingerprint;
    };
    expect(await fingerprintOf({ model })).toBe(await fingerprintOf({}));
    writeFileSync(join(model, 'glossary.json'), '{"forget": "vergiss"}');
    expect(await fingerprintOf({ model })).not.toBe(await fingerprintOf({}));
  });

  test('is asked for when it is lost or damaged', async () => {
    const model = changed({});
    writeFileSync(join(model, 'glossary.json'), '{"forget": 1}');
    await expect(loadDetector({ model })).rejects.toThrow(/glossary.json is damaged/);
    rmSync(join(model, 'glossary.json'));
    await expect(loadDetector({ model })).rejects.toThrow(/has no glossary.json/);
  });
});

test('format 1, which has neither exits nor a glossary, still opens', async () => {
  const model = changed({ format: 1, exits: undefined });
  rmSync(join(model, 'glossary.json'));
  expect(await scanWith(model, [CLEAN, INJECTED])).toMatchObject([{ flagged: false }, { flagged: true }]);
});
