import { MarkerMatcher, NONE, UNDECIDED } from './marker-matcher.js';
import type { Separators } from './separators.js';

/** Large chunks are taken in pieces, since each removal copies what is held. */
const PIECE = 2048;

/** Takes markers out of a text that arrives in chunks. The result does not depend on where the chunks are cut. */
export class MarkerStripper {
  /** Markers found so far. */
  found = 0;
  readonly #matcher: MarkerMatcher;
  /** The end of what was let through. A removal may join it to what follows and so make a new marker. */
  #passed = '';
  #held = '';
  /** How much of `#held` was let through already, and where in it a match may still start. */
  #shown = 0;

  constructor(
    separators: Separators,
    private readonly replacement = '',
  ) {
    this.#matcher = new MarkerMatcher(separators);
  }

  /** Gives back all that is now known not to be a marker. */
  push(chunk: string): string {
    let output = '';
    for (let start = 0; start < chunk.length; start += PIECE)
      output += this.#scan(chunk.slice(start, start + PIECE), false);
    return output;
  }

  end(): string {
    return this.#scan('', true);
  }

  #scan(piece: string, complete: boolean): string {
    let text = this.#held + piece;
    let shown = this.#shown;
    let output = '';
    let at = 0;
    while (at < text.length) {
      const end = this.#matcher.match(text, at, complete);
      if (end === UNDECIDED) break;
      if (end === NONE || end <= shown) {
        at++;
        continue;
      }
      this.found++;
      const cut = Math.max(at, shown);
      output += text.slice(shown, cut) + this.replacement;
      const before = this.replacement ? '' : this.#context(this.#passed + text.slice(0, cut));
      [text, shown, at, this.#passed] = [before + text.slice(end), before.length, 0, ''];
    }
    this.#passed += text.slice(0, at);
    if (this.#passed.length > 4 * this.#matcher.reach) this.#passed = this.#passed.slice(-this.#matcher.reach);
    this.#held = text.slice(at);
    this.#shown = Math.max(0, shown - at);
    return output + text.slice(shown, Math.max(shown, at));
  }

  /** The longest end of `passed` that could be the start of a marker. */
  #context(passed: string): string {
    for (let at = Math.max(0, passed.length - this.#matcher.reach); at < passed.length; at++) {
      if (this.#matcher.match(passed, at, false) === UNDECIDED) return passed.slice(at);
    }
    return '';
  }
}
