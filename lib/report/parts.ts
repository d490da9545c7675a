import type { EChartsOption, SeriesOption } from 'echarts';
import { printable } from '../format.js';
import type { Range } from '../text.js';
import { type Html, html } from './html.js';
import type { Chart } from './report.js';

type Axis = { name: string; type?: 'value' | 'log' | 'category'; min?: number; max?: number; data?: string[] };

const SHOWN_CHARS = 1500;

export function plot(x: Axis, y: Axis, series: SeriesOption[]): EChartsOption {
  const named = series.filter(({ name }) => name).length;
  return {
    grid: { left: 56, right: 18, top: named > 8 ? 78 : named > 3 ? 54 : 32, bottom: 46 },
    legend: { top: 2, itemWidth: 14, itemGap: 8, textStyle: { fontSize: 11 } },
    xAxis: { nameLocation: 'middle', nameGap: 27, ...x },
    yAxis: { nameLocation: 'middle', nameGap: 40, ...y },
    series,
  } as EChartsOption;
}

/** Horizontal bars of shares from 0 to 1. */
export function bars(
  title: string,
  axis: string,
  categories: string[],
  series: Record<string, (number | null)[]>,
): Chart {
  const option = plot(
    { name: axis, min: 0, max: 1 },
    { name: '', type: 'category', data: categories.map(printable) },
    Object.entries(series).map(([name, data]) => ({ type: 'bar', name, data, barGap: 0 })),
  );
  return {
    title,
    wide: true,
    option: { ...option, yAxis: { ...option.yAxis, inverse: true, axisLabel: { interval: 0 } } } as EChartsOption,
  };
}

/** A user's text with some ranges marked, each with a heat from 0 to 1. A long one is shown round its first mark. */
export function quotation(caption: string, text: string, marks: (Range & { heat?: number })[]): Html {
  const ordered = marks.toSorted((a, b) => a.start - b.start);
  const from = text.length > SHOWN_CHARS ? Math.max(0, (ordered[0]?.start ?? 0) - 200) : 0;
  const to = Math.min(text.length, from + SHOWN_CHARS);
  const shown = (start: number, end: number): string =>
    text
      .slice(start, Math.min(end, to))
      .split(/\r?\n/)
      .map((line) => printable(line.replaceAll('\t', '  ')))
      .join('\n');
  let at = from;
  const pieces = ordered
    .filter(({ start }) => start < to)
    .map(({ start, end, heat = 0.45 }) => {
      const [before, own] = [shown(at, start), shown(Math.max(at, start), end)];
      at = Math.max(at, end);
      return html`${before}<mark style="--heat:${heat.toFixed(2)}">${own}</mark>`;
    });
  return html`<article><p>${printable(caption)}</p><div class="text">${from > 0 ? '…' : ''}${pieces}${shown(at, to)}${to < text.length ? '…' : ''}</div></article>`;
}
