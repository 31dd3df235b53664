// Converts HTML to Markdown. All visible text is kept, but menus and footers move to the end.
import TurndownService from 'turndown';
import { runWithTimeout } from '../../util/sync-timeout.ts';
import { formatBytes } from '../../util/text.ts';

const MAX_HTML_CHARS = 5e6;
/** The conversion has a time limit, because its time grows quadratically with the number of unclosed tags. */
const CONVERSION_TIMEOUT_MS = 5000;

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
  const part = html.slice(0, MAX_HTML_CHARS);
  let text: string | undefined;
  try {
    text = runWithTimeout(CONVERSION_TIMEOUT_MS, () => convert(part, source));
  } catch {} // The HTML is nested too deeply for the stack. The fallback below handles that and a timeout.
  text ??= `[The page is too tangled for Markdown, so this is its bare text.]\n${part.replace(/<[^<>]*>/g, ' ').replace(/[ \t]+/g, ' ')}`;
  return html.length > MAX_HTML_CHARS
    ? `${text}\n\n[Only the first ${formatBytes(MAX_HTML_CHARS)} of the HTML are shown.]`
    : text;
}

function convert(html: string, source: string): string {
  const [, base = ''] = /<base\s[^>]{0,200}?href=["']([^"']+)/i.exec(html.slice(0, 20_000)) ?? [];
  const absolute = (link: string, from: string): string => (URL.canParse(link, from) ? new URL(link, from).href : from);
  const resolveLink = (link: string | null): string | undefined =>
    link && !/^(?:#|javascript:|data:)/i.test(link)
      ? absolute(link, absolute(base, source)).replaceAll(')', '%29')
      : undefined;
  const collapseSpaces = (text: string): string => text.trim().replace(/\s+/g, ' ');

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
  const addRule = (names: string, replacement: (content: string, node: Element) => string): void => {
    service.addRule(names, { filter: (node: Element) => names.split(' ').includes(node.nodeName), replacement });
  };
  const menusAndFooters: string[] = [];
  addRule('TITLE', (content) => `Title: ${collapseSpaces(content)}\n\n`);
  addRule('NAV FOOTER', (content) => {
    menusAndFooters.push(content.trim());
    return '';
  });
  addRule('A', (content, node) => {
    const url = resolveLink(node.getAttribute('href'));
    return url && content.trim() ? `[${collapseSpaces(content)}](${url})` : content;
  });
  addRule('IMG', (_, node) => {
    const alt = node.getAttribute('alt');
    const url = resolveLink(node.getAttribute('src'));
    return alt && url ? `![${collapseSpaces(alt)}](${url})` : '';
  });
  addRule('PRE', (_, node) => `\n\n\`\`\`\n${node.textContent?.trimEnd()}\n\`\`\`\n\n`);
  addRule('THEAD TBODY TFOOT', (content) => content);
  addRule('TH TD', (content) => `${collapseSpaces(content).replaceAll('|', '\\|')} | `);
  addRule('TR', (content, node) => {
    const isFirst =
      !node.previousElementSibling && !/^T(?:HEAD|BODY)$/.test(node.parentNode?.previousElementSibling?.nodeName ?? '');
    return `\n| ${content.trim()}\n${isFirst ? `|${'---|'.repeat(node.children.length)}\n` : ''}`;
  });
  service.addRule('hidden', { filter: (node: Element) => node.hasAttribute('hidden'), replacement: () => '' });

  addRule('SCRIPT STYLE TEMPLATE NOSCRIPT SVG svg', () => '');
  return [service.turndown(html), ...menusAndFooters].filter(Boolean).join('\n\n');
}
