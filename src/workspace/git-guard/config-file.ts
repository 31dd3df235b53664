// Parsing git's config files, with the position of each setting in the text. The text is a byte string.

export interface GitConfigEntry {
  /** As `git config --list` prints it: lower case, but for the subsection. */
  key: string;
  /** Absent for a name that stands alone, which means true. */
  value?: string;
  /** The header of its section, as written. */
  header: string;
  start: number;
  end: number;
}

const BYTE_ORDER_MARK = '\xef\xbb\xbf';
const BLANK_OR_COMMENT = /[ \t\r\n]+|[#;][^\n]*/y;
const HEADER = /\[([a-z\d.-]+)(?:[ \t]+"((?:[^"\\\n]|\\[^\r\n])*)")?\]/iy;
const NAME = /([a-z][a-z\d-]*)[ \t]*(?:(=)|(?=\r?\n|$))/iy;
const ESCAPES: Record<string, string> = { n: '\n', t: '\t', b: '\b', '\\': '\\', '"': '"', '\n': '' };

/** Returns undefined for any text that git might read differently. */
export function parseConfig(text: string): GitConfigEntry[] | undefined {
  if (text.includes('\0')) return undefined;
  const entries: GitConfigEntry[] = [];
  let at = text.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK.length : 0;
  let header = '';
  let section = '';

  function take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    if (match) at = pattern.lastIndex;
    return match;
  }

  while (at < text.length) {
    if (take(BLANK_OR_COMMENT)) continue;
    const start = at;
    const [written, sectionName = '', subsection] = take(HEADER) ?? [];
    if (written) {
      header = written;
      section = sectionName.toLowerCase() + (subsection === undefined ? '' : `.${subsection.replace(/\\(.)/gs, '$1')}`);
      continue;
    }
    const [, name, equals] = take(NAME) ?? [];
    const rest: { value?: string; end: number } | undefined = equals ? parseValue(text, at) : { end: at };
    if (!name || !section || !rest) return undefined;
    at = rest.end;
    entries.push({ key: `${section}.${name.toLowerCase()}`, value: rest.value, header, start, end: at });
  }
  return entries;
}

/** Parses the value that begins at `start`. `end` is the position of the line end or comment that follows it. */
function parseValue(text: string, start: number): { value: string; end: number } | undefined {
  let value = '';
  let pendingSpaces = '';
  let isQuoted = false;
  let at = start;
  const next = (): string => {
    if (text.startsWith('\r\n', at)) at++;
    return text[at++] ?? '\n';
  };
  for (;;) {
    const end = Math.min(at, text.length);
    const character = next();
    if (character === '\n') return isQuoted ? undefined : { value, end };
    if (!isQuoted && '#;'.includes(character)) return { value, end };
    if (!isQuoted && ' \t\r'.includes(character)) {
      if (value) pendingSpaces += character;
      continue;
    }
    // Spaces count only if something follows them.
    value += pendingSpaces;
    pendingSpaces = '';
    if (character === '"') {
      isQuoted = !isQuoted;
      continue;
    }
    const unescaped = character === '\\' ? ESCAPES[next()] : character;
    if (unescaped === undefined) return undefined;
    value += unescaped;
  }
}
