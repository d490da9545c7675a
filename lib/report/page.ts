import { init } from 'echarts';
import { printable } from '../format.js';
import { Html, html } from './html.js';
import type { Chart, Report, Section, Table } from './report.js';

const STYLE = new Html(`
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2330; background: #fff; max-width: 1240px; margin: 2rem auto; padding: 0 1rem }
h1 { margin-bottom: 0 } h2 { margin: 2rem 0 .2rem; font-size: 1.2rem } p { margin: .2rem 0 .7rem; color: #505a6b }
.scroll { overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: 14px }
th, td { padding: .3rem .7rem; text-align: right; white-space: nowrap; border-bottom: 1px solid #e1e5ec }
th:first-child, td:first-child { text-align: left } th { border-bottom: 2px solid #1c2330 }
.charts { display: flex; flex-wrap: wrap; gap: .6rem } figure { margin: 0; max-width: 100% } svg { max-width: 100%; height: auto }
figcaption { font-weight: 600; padding-left: .5rem; overflow-wrap: anywhere; max-width: 390px }
article { border-left: 3px solid #c9d0dc; margin: .7rem 0; padding-left: .8rem }
.text { white-space: pre-wrap; overflow-wrap: anywhere; unicode-bidi: isolate; font: 13px/1.5 ui-monospace, monospace; max-height: 12rem; overflow-y: auto }
mark { color: inherit; background: rgb(255 150 40 / var(--heat, .45)) }
`);

/** Okabe and Ito's colours, which colour-blind readers can tell apart, and two more. */
const COLOURS = [
  '#0072b2',
  '#d55e00',
  '#009e73',
  '#cc79a7',
  '#e69f00',
  '#56b4e9',
  '#000000',
  '#999933',
  '#882255',
  '#888888',
];

/** Drawn here as SVG, so that the page needs no script and can forbid them all. */
function figure({ title, option, wide }: Chart): Html {
  const chart = init(null, null, { renderer: 'svg', ssr: true, width: wide ? 605 : 400, height: wide ? 420 : 270 });
  try {
    chart.setOption({ animation: false, color: COLOURS, ...option });
    return html`<figure><figcaption>${printable(title)}</figcaption>${new Html(chart.renderToSVGString())}</figure>`;
  } finally {
    chart.dispose();
  }
}

function table({ title, note, head, rows }: Table): Section {
  const body = rows.map((row) => html`<tr>${row.map((cell) => html`<td>${printable(String(cell))}</td>`)}</tr>`);
  const heading = head.map((name) => html`<th>${name}</th>`);
  return {
    title,
    note,
    body: html`<div class="scroll"><table><thead><tr>${heading}</tr></thead><tbody>${body}</tbody></table></div>`,
  };
}

function section({ title, note, charts, body }: Section): Html {
  return html`<section><h2>${title}</h2>${note && html`<p>${note}</p>`}${charts && html`<div class="charts">${charts.map(figure)}</div>`}${body}</section>\n`;
}

/** One self-contained page. */
export function renderPage(report: Report): string {
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${report.title}</title><style>${STYLE}</style></head>
<body><h1>${report.title}</h1><p>${report.subject}</p>
${[...report.tables.map(table), ...report.sections()].map(section)}</body></html>
`.markup;
}
