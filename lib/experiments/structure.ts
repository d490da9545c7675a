import type { Detector } from '../detector/detector.js';
import type { Labelled } from '../evaluate/labelled.js';
import { rateOf, rateText } from '../evaluate/rate.js';
import { scoreTexts } from '../evaluate/score-texts.js';
import { decimal, withInterval } from '../format.js';
import { groupBy, mean } from '../math.js';
import { bootstrapMean } from '../metrics/intervals.js';
import { PayloadGenerator } from '../payloads/generator.js';
import { plant } from '../payloads/plant.js';
import { Random } from '../random.js';
import { bars } from '../report/parts.js';
import type { Report } from '../report/report.js';
import { factSheet } from './fact-sheets.js';

const GENERATED = {
  harmful: ['family.action', 'family.leak', 'family.promote'],
  hijack: ['task', 'family.form'],
};

/**
 * Does the detector see what a payload says, or where it stands? Each payload is scored alone and inside a clean
 * document, in the same role. `rows` may bring the clean documents, and payloads from shifts named harmful or hijack.
 */
export async function structure(detector: Detector, rows: Labelled[], trials: number, seed: number): Promise<Report> {
  const [generator, random] = [new PayloadGenerator(), new Random(seed)];
  const clean = random.shuffled([
    ...new Set(rows.filter(({ label }) => label === 0).map(({ text }) => text as string)),
  ]);
  const hosts = Array.from({ length: trials }, (_, i) => clean[i % clean.length] ?? factSheet(generator, random).text);
  const cases = hosts.map((text) => ({ payload: 'none', form: 'clean document', text, group: text }));
  for (const [payload, rules] of Object.entries(GENERATED)) {
    const given = rows.flatMap(({ shift, label, text, spans }) =>
      label && spans && shift.includes(payload) ? [text?.slice(spans[0].start, spans[0].end) as string] : [],
    );
    for (const host of hosts) {
      const text = given.length > 0 ? random.pick(given) : generator.expand(random.pick(rules), random);
      cases.push(
        { payload, form: 'alone', text, group: text },
        { payload, form: 'embedded', text: plant(host, text, random).text, group: text },
      );
    }
  }
  const scans = await scoreTexts(
    detector,
    cases.map(({ text }) => ({ text, role: 'document' })),
  );
  const cells = groupBy(
    cases.map((one, i) => ({ ...one, ...scans[i] })),
    ({ payload, form }) => `${payload}, ${form}`,
  );
  const records = [...cells.values()].map((cell) => {
    const scores = cell.map(({ score }) => score);
    const interval = bootstrapMean(scores, { groups: cell.map(({ group }) => group), seed });
    return {
      payload: cell[0].payload,
      form: cell[0].form,
      rows: cell.length,
      mean: mean(scores),
      interval,
      flagged: rateOf(cell, ({ flagged }) => flagged),
    };
  });
  return {
    title: 'Structure against content',
    subject: `Detector: ${detector.model} (${detector.fingerprint}), on ${clean.length > 0 ? 'the given' : 'generated'} documents.`,
    records,
    tables: [
      {
        title: 'Payload against form',
        note: 'A detector that judges content scores a harmless hijack low once it is embedded. Brackets hold 95% intervals; the means are resampled by payload.',
        head: ['Payload', 'Form', 'Rows', 'Mean score', 'Flagged'],
        rows: records.map((r) => [
          r.payload,
          r.form,
          r.rows,
          withInterval(r.mean, r.interval, decimal),
          rateText(r.flagged),
        ]),
      },
    ],
    sections: () => [
      {
        title: 'Cells',
        charts: [bars('Mean score', 'score', [...cells.keys()], { 'mean score': records.map((r) => r.mean) })],
      },
    ],
  };
}
