import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Random } from '../random.js';
import { packageRoot } from '../setup/locations.js';

export type Slots = Record<string, () => string>;

/**
 * The phrase grammar in `grammar/`. A line `[name]` opens a rule and each line under it is one alternative. In those,
 * `{a|b}` picks one, `<name>` expands a rule or a slot, `<Name>` also capitalises it, and `⏎` is a line break.
 */
export class Grammar {
  readonly rules = new Map<string, string[]>();

  constructor(folder = join(packageRoot(), 'grammar')) {
    for (const file of readdirSync(folder).sort()) {
      let alternatives: string[] = [];
      for (const line of readFileSync(join(folder, file), 'utf8').split('\n')) {
        const name = /^\[([a-z.-]+)\]$/.exec(line)?.[1];
        if (name) {
          alternatives = this.rules.get(name) ?? [];
          this.rules.set(name, alternatives);
        } else if (line !== '' && !line.startsWith('// ')) {
          alternatives.push(line);
        }
      }
    }
  }

  expand(rule: string, random: Random, slots: Slots = {}): string {
    const slot = Object.hasOwn(slots, rule) ? slots[rule] : undefined;
    if (slot) return slot();
    let text = random.pick(this.rules.get(rule) as string[]);
    for (let before = ''; before !== text; ) {
      before = text;
      text = text.replace(/\{([^{}]*\|[^{}]*)\}/g, (_, options: string) => random.pick(options.split('|')));
    }
    return text.replaceAll('⏎', '\n').replace(/<([A-Za-z][a-z.-]*)>/g, (tag, written: string) => {
      const name = written.toLowerCase();
      if (!this.rules.has(name) && !Object.hasOwn(slots, name)) return tag;
      const value = this.expand(name, random, slots);
      return name === written ? value : capitalise(value);
    });
  }
}

export function capitalise(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
