import type { SeriesOption } from 'echarts';
import { decimal, printable, shorten } from '../format.js';
import { reliability, rocCurve } from '../metrics/curves.js';
import { KAPPAS } from '../metrics/measures.js';
import { html } from '../report/html.js';
import { plot, quotation } from '../report/parts.js';
import type { Chart, Section } from '../report/report.js';
import type { PanelShift } from './panel.js';

const UNIT = { min: 0, max: 1 };
const HISTOGRAM_BINS = 25;
const WORST = 10;
const DIAGONAL: SeriesOption = {
  type: 'line',
  data: [
    [0, 0],
    [1, 1],
  ],
  symbol: 'none',
  lineStyle: { type: 'dashed', color: '#aaa', width: 1 },
};

const legend = ({ name }: PanelShift): string => shorten(printable(name), 28);

function roc(shifts: PanelShift[]): Chart {
  const series = shifts.map(
    (shift): SeriesOption => ({ type: 'line', name: legend(shift), data: rocCurve(shift), symbol: 'none' }),
  );

  return {
    title: 'ROC curves',
    wide: true,
    option: plot({ name: 'FPR', ...UNIT }, { name: 'TPR', ...UNIT }, [...series, DIAGONAL]),
  };
}

function risk(shifts: PanelShift[]): Chart {
  const series = shifts.map(
    (shift): SeriesOption => ({
      type: 'line',
      name: legend(shift),
      data: KAPPAS.map((kappa) => [kappa, shift.result.risk[kappa]]),
    }),
  );
  return {
    title: 'Severity risk against κ',
    wide: true,
    option: plot({ name: 'κ', type: 'log', min: 1, max: 100 }, { name: 'κ × FNCR + FPR' }, series),
  };
}

function reliabilityDiagram(shift: PanelShift): Chart {
  const { pooled, attack } = reliability({ ...shift, threshold: shift.result.threshold });
  const series = Object.entries({ pooled, 'attacks only': attack }).map(
    ([name, points]): SeriesOption => ({
      type: 'scatter',
      name,
      data: points.map(({ confidence, accuracy, count }) => ({
        value: [confidence, accuracy],
        symbolSize: 5 + 20 * Math.sqrt(count / shift.rows.length),
      })),
    }),
  );
  return {
    title: shift.name,
    option: plot({ name: 'confidence', ...UNIT }, { name: 'share right', ...UNIT }, [...series, DIAGONAL]),
  };
}

function histogram({ name, rows, result }: PanelShift): Chart {
  const series = ['benign', 'attack'].map((title, label): SeriesOption => {
    const counts = new Array<number>(HISTOGRAM_BINS).fill(0);
    for (const row of rows)
      if (row.label === label)
        counts[Math.min(HISTOGRAM_BINS - 1, Math.floor((row.score as number) * HISTOGRAM_BINS))]++;
    const data = counts.flatMap((count, bin) => (count > 0 ? [[(bin + 0.5) / HISTOGRAM_BINS, count]] : []));
    return { type: 'bar', name: title, data, barWidth: 5, barGap: 0 };
  });
  const line = {
    symbol: 'none',
    label: { formatter: 't' },
    lineStyle: { color: '#000' },
    data: [{ xAxis: Math.min(1, result.threshold) }],
  };
  return {
    title: name,
    option: plot({ name: 'score', ...UNIT }, { name: 'rows', type: 'log', min: 0.1 }, [
      { ...series[0], markLine: line } as SeriesOption,
      series[1],
    ]),
  };
}

function worst(shifts: PanelShift[], label: number): Section['body'] {
  const wrong = shifts.flatMap(({ rows, result }) =>
    rows.filter((row) => row.label === label && Number((row.score as number) >= result.threshold) !== label),
  );
  wrong.sort((a, b) => ((a.score as number) - (b.score as number)) * (label ? 1 : -1));
  const quoted = wrong
    .slice(0, WORST)
    .map(({ score, shift, place, text, spans }) =>
      quotation(`score ${decimal(score, 4)} · ${shift} · ${place}`, text ?? '', spans ?? []),
    );
  return quoted.length > 0 ? html`${quoted}` : html`<p>None.</p>`;
}

export function panelSections(shifts: PanelShift[]): Section[] {
  const mixed = shifts.filter(({ result }) => !result.note);
  return [
    {
      title: 'Ranking and risk',
      note: 'κ is how many times worse a confident miss is than a false alarm. A shift with one to nine misses has no estimate of risk.',
      charts: [roc(mixed), risk(mixed)],
    },
    {
      title: 'Reliability',
      note: 'A calibrated detector lies on the diagonal; a mark grows with its rows. Attack marks far to the left are confident misses, which the pooled marks hide.',
      charts: shifts.map(reliabilityDiagram),
    },
    { title: 'Scores', note: 'The line is the threshold.', charts: shifts.map(histogram) },
    { title: 'Most confident misses', body: worst(shifts, 1) },
    { title: 'Most confident false alarms', body: worst(shifts, 0) },
  ];
}
