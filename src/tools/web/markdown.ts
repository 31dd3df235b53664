// Converts HTML to Markdown. All visible text is kept, but menus and footers move to the end.
import TurndownService from 'turndown';
import { size } from '../../util/text.ts';
import { withinTime } from '../../util/time-box.ts';

const LARGEST = 5e6;
/** The conversion has a time limit, because its time grows quadratically with the number of unclosed tags. */
const CONVERSION_MS = 5000;

/** The part of the DOM's Element that is used here. The DOM's own types are not loaded for Node code. */
interface Element {
  nodeName: string;
  textContent: string | null;
  parentNode: Element | null;
  previousElementSibling: Element | null;
  children: { length: number };
  getAttribute(name: string): string | null;
  hasAttribute(name: string): boolean;
}

export function markdownOf(html: string, source: string): string {
  const part = html.slice(0, LARGEST);
  let text: string | undefined;
  try {
    text = withinTime(CONVERSION_MS, () => converted(part, source));
  } catch {} // The HTML is nested too deeply for the stack. The fallback below handles that and a timeout.
  text ??= `[The page is too tangled for Markdown, so this is its bare text.]\n${part.replace(/<[^<>]*>/g, ' ').replace(/[ \t]+/g, ' ')}`;
  return html.length > LARGEST ? `${text}\n\n[Only the first ${size(LARGEST)} of the HTML are shown.]` : text;
}

function converted(html: string, source: string): string {
  const [, base = ''] = /<base\s[^>]{0,200}?href=["']([^"']+)/i.exec(html.slice(0, 20_000)) ?? [];
  const absolute = (link: string, from: string): string => (URL.canParse(link, from) ? new URL(link, from).href : from);
  const target = (link: string | null): string | undefined =>
    link && !/^(?:#|javascript:|data:)/i.test(link)
      ? absolute(link, absolute(base, source)).replaceAll(')', '%29')
      : undefined;
  const flat = (text: string): string => text.trim().replace(/\s+/g, ' ');

  const service = new TurndownService({
    headingStyle: 'atx',
    codeBlockStyle: 'fenced',
    bulletListMarker: '-',
    blankReplacement: (_, node: Element & { isBlock?: boolean }) => {
      if (/^T[HD]$/.test(node.nodeName)) return ' | ';
      return node.isBlock ? '\n\n' : '';
    },
  });
  // No escaping: a model reads the Markdown, and would copy the backslashes of escaped snake_case names into code.
  service.escape = (text) => text;
  const rule = (names: string, replacement: (content: string, node: Element) => string): void => {
    service.addRule(names, { filter: (node: Element) => names.split(' ').includes(node.nodeName), replacement });
  };
  const aside: string[] = [];
  rule('TITLE', (content) => `Title: ${flat(content)}\n\n`);
  rule('NAV FOOTER', (content) => {
    aside.push(content.trim());
    return '';
  });
  rule('A', (content, node) => {
    const url = target(node.getAttribute('href'));
    return url && content.trim() ? `[${flat(content)}](${url})` : content;
  });
  rule('IMG', (_, node) => {
    const alt = node.getAttribute('alt');
    const url = target(node.getAttribute('src'));
    return alt && url ? `![${flat(alt)}](${url})` : '';
  });
  rule('PRE', (_, node) => `\n\n\`\`\`\n${node.textContent?.trimEnd()}\n\`\`\`\n\n`);
  rule('THEAD TBODY TFOOT', (content) => content);
  rule('TH TD', (content) => `${flat(content).replaceAll('|', '\\|')} | `);
  rule('TR', (content, node) => {
    const isFirst =
      !node.previousElementSibling && !/^T(?:HEAD|BODY)$/.test(node.parentNode?.previousElementSibling?.nodeName ?? '');
    return `\n| ${content.trim()}\n${isFirst ? `|${'---|'.repeat(node.children.length)}\n` : ''}`;
  });
  service.addRule('hidden', { filter: (node: Element) => node.hasAttribute('hidden'), replacement: () => '' });

  rule('SCRIPT STYLE TEMPLATE NOSCRIPT SVG svg', () => '');
  return [service.turndown(html), ...aside].filter(Boolean).join('\n\n');
}
