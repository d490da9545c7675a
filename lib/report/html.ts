import { escapeUTF8 } from 'entities/escape';

/** Markup that is safe to put in a page. Anything else is escaped. */
export class Html {
  constructor(readonly markup: string) {}
}

type Content = Html | string | number | undefined | Content[];

function render(content: Content): string {
  if (content instanceof Html) return content.markup;
  return Array.isArray(content) ? content.map(render).join('') : escapeUTF8(String(content ?? ''));
}

export function html(strings: TemplateStringsArray, ...contents: Content[]): Html {
  return new Html(strings.map((markup, i) => markup + render(contents[i])).join(''));
}
