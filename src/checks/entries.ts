// One entry of a file that holds other things too, such as a script of package.json or a section of pyproject.toml.
import { isObject, type Json, parseJson } from '../util/json.ts';

/** `now` with the entry as it is in `original`. */
export async function withEntry(file: string, keys: string[], original: string, now: string): Promise<string> {
  return file.endsWith('.json') ? withJsonEntry(keys, original, now) : withSections(keys[0] ?? '', original, now);
}

async function withJsonEntry(keys: string[], original: string, now: string): Promise<string> {
  const valueIn = (text: string): Json | undefined =>
    keys.reduce((value: Json | undefined, key) => (isObject(value) ? value[key] : undefined), parseJson(text));
  const holds = (text: string): boolean =>
    isObject(parseJson(text)) && JSON.stringify(valueIn(text)) === JSON.stringify(valueIn(original));
  if (holds(now)) return now;
  if (!isObject(parseJson(now))) return original;

  const { applyEdits, modify } = await import('jsonc-parser');
  const indent = /^[ \t]+/m.exec(now)?.[0] ?? '  ';
  const formattingOptions = { insertSpaces: indent[0] === ' ', tabSize: indent.length };
  try {
    const mended = applyEdits(now, modify(now, keys, valueIn(original), { formattingOptions }));
    // With a key that stands twice, the edit goes to the first and the runner reads the last.
    return holds(mended) ? mended : original;
  } catch {
    return original;
  }
}

/** For TOML and INI: the sections whose name begins so. */
function withSections(name: string, original: string, now: string): string {
  const promptSections = (text: string): string[] => text.split(/^(?=[ \t]*\[[^\n=,]*\][ \t]*(?:#.*)?\r?$)/m);
  const isOurs = (section: string): boolean => section.replace(/[\s["']/g, '').startsWith(name);
  const ours = (text: string): string =>
    promptSections(text)
      .filter(isOurs)
      .map((section) => section.trim())
      .join('\n\n');
  if (ours(original) === ours(now)) return now;
  return `${[
    promptSections(now)
      .filter((section) => !isOurs(section))
      .join('')
      .trimEnd(),
    ours(original),
  ]
    .filter(Boolean)
    .join('\n\n')}\n`;
}
