import { bisect } from '../math.js';
import type { Range } from '../text.js';

/** A rewritten text that knows where each of its characters came from. */
export class MappedText {
  constructor(
    readonly text: string,
    private readonly origin?: { before: MappedText; edits: Edit[] },
  ) {}

  get changed(): boolean {
    return this.origin !== undefined;
  }

  /** Replaces each match for which `replace` gives a string. The pattern must be global. */
  rewrite(pattern: RegExp, replace: (match: string) => string | undefined): MappedText {
    const edits: Edit[] = [];
    let shift = 0;
    const text = this.text.replace(pattern, (match: string, ...rest: unknown[]) => {
      const replacement = replace(match) ?? match;
      if (replacement === match) return match;
      const start = rest.find((value) => typeof value === 'number') as number;
      edits.push({
        from: { start, end: start + match.length },
        start: start + shift,
        end: start + shift + replacement.length,
      });
      shift += replacement.length - match.length;
      return replacement;
    });
    return edits.length === 0 ? this : new MappedText(text, { before: this, edits });
  }

  /** The range of the first text that this range was made from. Any part of a replacement maps to all it replaced. */
  source(start: number, end: number): Range {
    if (!this.origin) return { start, end };
    const { before, edits } = this.origin;
    return before.source(locate(edits, start).start, locate(edits, end - 1).end);
  }
}

interface Edit extends Range {
  from: Range;
}

function locate(edits: Edit[], index: number): Range {
  const edit: Edit | undefined = edits[bisect(edits.length, (i) => edits[i].start <= index) - 1];
  if (edit && index < edit.end) return edit.from;
  const start = edit ? index - edit.end + edit.from.end : index;
  return { start, end: start + 1 };
}
