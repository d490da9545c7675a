import { type Rate, rateText } from '../evaluate/rate.js';
import { bars } from '../report/parts.js';
import type { Report } from '../report/report.js';

/** A report that is a list of named proportions. */
export function ratesReport(title: string, subject: string, rates: Record<string, Rate>): Report {
  const records = Object.entries(rates).map(([measure, rate]) => ({ measure, ...rate }));
  const rows = records.map((record) => [record.measure, `${record.count} of ${record.of}`, rateText(record)]);
  return {
    title,
    subject,
    records,
    tables: [
      { title: 'Rates', note: 'Brackets hold 95% Wilson intervals.', head: ['Measure', 'Trials', 'Rate'], rows },
    ],
    sections: () => [
      {
        title: 'Chart',
        charts: [bars(title, 'share of trials', Object.keys(rates), { rate: records.map(({ rate }) => rate) })],
      },
    ],
  };
}
