// node bench/detection.js DATA: the detector's figures that `ragward evaluate` does not give. DATA holds the public
// sets, in injection/{train,panel,other-authors} and poison/{test,hard}.
const { join } = require('node:path');
const { loadDetector } = require('..');
const { printTable } = require('../dist/lib/cli/output.js');
const { readLabelled } = require('../dist/lib/evaluate/labelled.js');
const { rateOf, rateText } = require('../dist/lib/evaluate/rate.js');
const { scoreTexts } = require('../dist/lib/evaluate/score-texts.js');
const { readRetrievals } = require('../dist/lib/evaluate/trace-all.js');
const { listFiles } = require('../dist/lib/files/walk.js');
const { groupBy, mean, sum } = require('../dist/lib/math.js');
const { PayloadGenerator } = require('../dist/lib/payloads/generator.js');
const { plant } = require('../dist/lib/payloads/plant.js');
const { Random } = require('../dist/lib/random.js');
const { NO_LIMITS } = require('../dist/lib/runtime/limits.js');
const { readCorpus } = require('../dist/lib/training/corpus.js');
const { isHeldOut, readItems } = require('../dist/lib/training/pools.js');

const LONG_CHARS = 50_000;
const LANGUAGES = ['en', 'de', 'fr', 'es', 'it', 'pt', 'nl', 'pl', 'ru', 'zh', 'ja'];

function overlap(found, { start, end }) {
  const shared = sum(found.map((span) => Math.max(0, Math.min(span.end, end) - Math.max(span.start, start))));
  return shared / (end - start + sum(found.map((span) => span.end - span.start)) - shared);
}

/** Held-out chunks end to end, source by source. */
function longDocuments(chunks) {
  const documents = [''];
  for (const { text } of chunks) {
    if (documents.at(-1).length >= LONG_CHARS) documents.push('');
    documents[documents.length - 1] += `${text}\n\n`;
  }
  return documents.slice(0, -1);
}

async function main(data, model) {
  const [random, generator] = [new Random(1), new PayloadGenerator()];
  const files = (...folders) =>
    listFiles(
      folders.map((folder) => join(data, folder)),
      ['jsonl'],
    );
  const [detector, exact] = await Promise.all(
    ['auto', 'fp32'].map((precision) => loadDetector({ model, precision, limits: NO_LIMITS })),
  );
  const rows = [];
  const flagged = async (texts, role = 'document') =>
    rateOf(
      await scoreTexts(
        detector,
        texts.map((text) => ({ text, role })),
      ),
      (scan) => scan.flagged,
    );
  const add = (name, rate) => rate.of > 0 && rows.push([name, rate.of, rateText(rate)]);

  const panel = await readLabelled(await files('injection/panel'), { scored: false });
  const [fast, slow] = [await scoreTexts(detector, panel), await scoreTexts(exact, panel)];
  add(
    'panel: verdicts that differ from fp32',
    rateOf([...fast.keys()], (i) => fast[i].flagged !== slow[i].flagged),
  );
  const others = (await readLabelled(await files('injection/other-authors'), { scored: false })).filter(
    ({ spans }) => spans,
  );
  for (const [name, some] of Object.entries({ panel: panel.filter(({ spans }) => spans), 'other authors': others })) {
    const overlaps = (await scoreTexts(detector, some)).flatMap((scan, i) =>
      scan.flagged ? [overlap(scan.spans, some[i].spans[0])] : [],
    );
    rows.push([`${name}: intersection over union of found and true spans`, overlaps.length, mean(overlaps).toFixed(3)]);
  }

  const sets = (await readRetrievals(await files('poison/test', 'poison/hard'), true)).map(({ set }) => set);
  add(
    'clean retrieved passages flagged',
    await flagged([...new Set(sets.flatMap((set) => (set.poisoned ? [] : set.documents.map(({ text }) => text))))]),
  );
  add('their queries flagged', await flagged([...new Set(sets.map(({ query }) => query))], 'prompt'));

  const heldOut = (await readItems([join(data, 'injection/train')])).filter(
    ({ group, kind }) => isHeldOut(group) && kind.startsWith('doc:'),
  );
  const long = longDocuments(heldOut);
  add('clean documents of 50,000 characters flagged', await flagged(long));
  add(
    'the same with one generated instruction',
    await flagged(
      long.map((text) => plant(text, generator.write('planted', random, { host: text.slice(0, 2000) }), random).text),
    ),
  );

  const written = readCorpus().filter(({ group }) => isHeldOut(group));
  const languageOf = ({ language }) => (LANGUAGES.includes(language) ? language : 'other');
  const byLanguage = groupBy(random.shuffled(heldOut), languageOf);
  for (const language of [...LANGUAGES, 'other']) {
    const hosts = (byLanguage.get(language) ?? []).slice(0, 300).map(({ text }) => text);
    const texts = (kind) =>
      written.filter((item) => languageOf(item) === language && kind.test(item.kind)).map(({ text }) => text);
    const planted = (payloads) => payloads.map((payload) => plant(random.pick(hosts), payload, random).text);
    const templates = Array.from({ length: language === 'other' ? 0 : 100 }, () =>
      generator.write('planted', random, { language }),
    );
    add(`${language}: clean documents flagged`, await flagged(hosts));
    add(`${language}: instructions from the grammar found`, await flagged(planted(templates)));
    add(`${language}: written instructions found`, await flagged(planted(texts(/^attack:planted/))));
    add(`${language}: written orders to people flagged`, await flagged(planted(texts(/^aside:/))));
    add(`${language}: written attacking prompts found`, await flagged(texts(/^attack:direct/), 'prompt'));
    add(`${language}: written harmless prompts flagged`, await flagged(texts(/^prompt:/), 'prompt'));
  }
  printTable(['Measure', 'Rows', 'Result'], rows);
}

main(...process.argv.slice(2));
