// Real text: the prose in the READMEs of the installed packages, or the JSON Lines files under BENCH_DATA.
const { readdirSync, readFileSync } = require('node:fs');
const { join } = require('node:path');
const { readTexts } = require('../dist/lib/files/texts.js');
const { Random } = require('../dist/lib/random.js');

function readmeProse() {
  const root = join(__dirname, '..', 'node_modules');
  return readdirSync(root, { recursive: true })
    .filter((name) => /readme\.md$|docs\/.*\.mdx?$/i.test(name))
    .sort()
    .flatMap((name) => readFileSync(join(root, name), 'utf8').split(/\n\s*\n/))
    .filter((paragraph) => /^[A-Z][^`<>[\]|]{100,}\.$/.test(paragraph))
    .map((paragraph) => paragraph.replace(/\s+/g, ' '));
}

/** Gives passages of a chosen number of words, going on through the text so that they do not repeat soon. */
async function passageSource() {
  const texts = [];
  if (process.env.BENCH_DATA) for await (const { text } of readTexts([process.env.BENCH_DATA])) texts.push(text);
  const words = new Random(1)
    .shuffled([...new Set(texts.length > 0 ? texts : readmeProse())])
    .flatMap((text) => text.split(' '));
  let at = 0;
  return (count) => Array.from({ length: count }, () => words[at++ % words.length]).join(' ');
}

module.exports = { passageSource };
