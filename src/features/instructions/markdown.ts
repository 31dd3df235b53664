// The syntax that Claude Code gives an instruction file: `@path` imports, comments for maintainers, and a rule's `paths`.
import type { Json } from '../../util/json.ts';

const FENCED_CODE = /^[ \t]*(`{3,}|~{3,})(?![`~])[^`\n]*\n[\s\S]*?(?:^[ \t]*\1[`~]*[ \t]*$|(?![\s\S]))/;
/** An unclosed comment runs to the end, which keeps the search linear. */
const BLOCK_COMMENT = /^[ \t]*<!--[\s\S]*?(?:-->\n?|(?![\s\S]))/;
const CODE_OR_COMMENT = new RegExp(`${FENCED_CODE.source}|${BLOCK_COMMENT.source}`, 'gm');
const CODE_SPAN = /``[^\n]*?``|`[^`\n]*`/g;
const MENTION = /(?<=^|[\s(*])@((?:\\ |\S){1,1000})/g;

export const stripComments = (text: string): string =>
  text.replace(CODE_OR_COMMENT, (found, fence) => (fence || !found.includes('-->') ? found : '')).trim();

/** What follows each `@` outside code and comments. Not all of them are paths: `@types/node` and `@alice` look the same. */
export function findMentions(text: string): string[] {
  const prose = text.replace(CODE_OR_COMMENT, '').replace(CODE_SPAN, ' ');
  const mentions = [...prose.matchAll(MENTION)].map(([, mention = '']) =>
    mention
      .replace(/#.*/, '')
      .replace(/[.,;:!?)*"'。、，]+$/, '')
      .replaceAll('\\ ', ' '),
  );
  return [...new Set(mentions.filter(Boolean))];
}

/** A list of globs, or one line with commas between them. A comma inside braces belongs to its glob. */
export const parseGlobs = (paths: Json | undefined): string[] =>
  [paths ?? []]
    .flat()
    .flatMap((line) => String(line).match(/(?:\{[^{}]*\}|[^,])+/g) ?? [])
    .map((glob) => glob.trim().replace(/^\.?\/|\/$/g, ''))
    .filter(Boolean);
