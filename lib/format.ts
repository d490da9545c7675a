type Maybe = number | null | undefined;

const NOT_ESTIMABLE = '–';

/** Spells out control and invisible characters, so that users' text cannot drive a terminal or deceive a reader. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (character) =>
    character === '\n' ? '\\n' : `\\u{${character.codePointAt(0)?.toString(16)}}`,
  );
}

export function shorten(text: string, chars: number): string {
  return text.length > chars ? `${text.slice(0, chars).toWellFormed()}…` : text;
}

export function percent(share: Maybe): string {
  return share === null || share === undefined ? NOT_ESTIMABLE : `${(100 * share).toFixed(1)}%`;
}

export function decimal(value: Maybe, digits = 3): string {
  return value === null || value === undefined ? NOT_ESTIMABLE : value.toFixed(digits);
}

/** With enough digits to tell it from 0 or 1. */
export function thresholdText(value: Maybe): string {
  const gap = Math.min(value ?? 1, Math.abs(1 - (value ?? 0)));
  return decimal(value, Math.min(8, Math.max(3, 1 - Math.floor(Math.log10(gap || 1)))));
}

export function withInterval(
  value: Maybe,
  interval: readonly number[] | null,
  format: (value: Maybe) => string,
): string {
  return interval
    ? `${format(value)} [${interval.map((end) => format(end).replace('%', '')).join(', ')}]`
    : format(value);
}
