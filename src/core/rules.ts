// Rules as users write them: `bash(git push*)`, `write(docs/**)`, `read(.env)`, `host(*.example.com)`, or a tool's name.
import * as z from 'zod';

export interface Rule {
  text: string;
  kind: 'tool' | 'bash' | 'read' | 'write' | 'host';
  pattern: string;
}

const FORM = /^(?:([\w*-]+)|(bash|read|write|edit|host)\((.+)\))$/is;

export const rule = z.string().trim().regex(FORM, "expected a tool's name, or bash(…), read(…), write(…) or host(…)");

export const rulesOf = (texts: readonly string[] = []): Rule[] =>
  texts.map((text) => {
    const [, tool = '', kind = 'tool', pattern = tool] = FORM.exec(text) ?? [];
    return { text, kind: kind.toLowerCase().replace('edit', 'write') as Rule['kind'], pattern: pattern.trim() };
  });

/** `*` stands for any text. No regular expression, so that no pattern can take long. */
export function fits(text: string, pattern: string): boolean {
  const [first = '', ...middle] = pattern.split('*');
  const last = middle.pop();
  if (last === undefined) return text === first;
  let at = text.startsWith(first) ? first.length : -1;
  for (const piece of middle) at = at < 0 || !text.includes(piece, at) ? -1 : text.indexOf(piece, at) + piece.length;
  return at >= 0 && text.length - last.length >= at && text.endsWith(last);
}
