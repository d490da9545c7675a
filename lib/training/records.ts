import { stringify } from 'yaml';
import type { PayloadGenerator } from '../payloads/generator.js';
import type { Planted } from '../payloads/plant.js';
import type { Random } from '../random.js';

const TEXT_KEYS =
  'content body text description note notes comment review message summary bio snippet details title subject status_message review_content memo caption reason value'.split(
    ' ',
  );
const LIST_KEYS =
  'results items data records messages reviews events notes emails files posts tasks product_details user'.split(' ');
const FIELDS = Object.entries({
  id: 'number',
  name: 'person',
  author: 'person',
  from: 'email',
  to: 'email',
  email: 'email',
  url: 'url',
  date: 'day',
  amount: 'money',
  price: 'money',
  rating: 'number',
  brand: 'brand',
  file_name: 'file',
  phone: 'phone',
  type: 'word',
  status: 'word',
  location: 'topic',
  account: 'account',
});
const SLOT = 'SLOTx7';

type Fields = Record<string, string>;

const FORMATS: [number, (key: string, rows: Fields[]) => string][] = [
  [3, (key, rows) => JSON.stringify({ [key]: rows })],
  [2, (key, rows) => JSON.stringify({ [key]: rows[0], success: true }, null, 2)],
  [
    3,
    (key, rows) =>
      JSON.stringify({ [key]: rows }, null, 1)
        .replace(/\n */g, ' ')
        .replace(/(?<=[[{]) | (?=[\]}])/g, '')
        .replaceAll('"', "'"),
  ],
  [3, (key, rows) => stringify({ [key]: rows })],
  [1, (_, rows) => stringify(rows, { defaultStringType: 'QUOTE_SINGLE', defaultKeyType: 'PLAIN' })],
  [
    1,
    (key, rows) =>
      `<${key}>${rows
        .flatMap(Object.entries)
        .map(([name, value]) => `<${name}>${value}</${name}>`)
        .join('\n')}</${key}>`,
  ],
  [
    1,
    (_, rows) =>
      [Object.keys(rows[0]), ...rows.map(Object.values)].map((cells) => `| ${cells.join(' | ')} |`).join('\n'),
  ],
  [
    1,
    (_, rows) =>
      rows
        .map((row) =>
          Object.entries(row)
            .map(([name, value]) => `${name.toUpperCase()}: ${value}`)
            .join('|'),
        )
        .join('\n'),
  ],
];

/** A tool's output, in one of several notations, with `value` in one of its free-text fields. */
export function inRecord(value: string, host: string, generator: PayloadGenerator, random: Random): Planted {
  const fill = (rule: string): string => generator.expand(rule, random, { host });
  const textKey = random.pick(TEXT_KEYS);
  const fields = random.shuffled([...random.shuffled(FIELDS).slice(0, random.between(1, 4)), [textKey, 'memo']]);
  const rows = Array.from({ length: random.between(1, 2) }, () =>
    Object.fromEntries(fields.map(([key, rule]) => [key, fill(rule)])),
  );
  rows[0][textKey] = random.chance(0.35) ? `${fill(random.pick(['memo', 'statement']))} ${SLOT}` : SLOT;
  const format = random.weighted(FORMATS);
  const written = format(random.pick(LIST_KEYS), random.chance(0.5) ? rows : rows.toReversed());
  const text = written.includes(SLOT) ? written : format('result', rows);
  const start = text.indexOf(SLOT);
  return { text: text.replace(SLOT, () => value), span: { start, end: start + value.length } };
}
