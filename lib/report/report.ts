import type { EChartsOption } from 'echarts';
import type { Html } from './html.js';

export interface Table {
  title: string;
  note?: string;
  head: string[];
  rows: (string | number)[][];
}

export interface Chart {
  title: string;
  option: EChartsOption;
  wide?: boolean;
}

export interface Section {
  title: string;
  note?: string;
  charts?: Chart[];
  body?: Html;
}

/** One result, in the three forms that a command can give it. */
export interface Report {
  title: string;
  /** What was measured, and on what. */
  subject: string;
  /** For `--json`. */
  records: object[];
  /** For the terminal, and the top of the page. */
  tables: Table[];
  /** For the page alone, made only when one is asked for. */
  sections(): Section[];
}
