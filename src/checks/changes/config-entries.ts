// Copies one entry between two versions of a shared configuration file, such as a script in package.json or a section
// of pyproject.toml.
import { isObject, type Json, parseJson } from '../../util/json.ts';

/**
 * Returns `target` with the entry at `keys` as it is in `source`. If JSON cannot be edited so, returns all of `source`.
 */
export async function copyConfigEntry(file: string, keys: string[], source: string, target: string): Promise<string> {
  return file.endsWith('.json') ? copyJsonEntry(keys, source, target) : copySections(keys[0] ?? '', source, target);
}

async function copyJsonEntry(keys: string[], source: string, target: string): Promise<string> {
  const valueIn = (text: string): Json | undefined =>
    keys.reduce((value: Json | undefined, key) => (isObject(value) ? value[key] : undefined), parseJson(text));
  const hasSourceValue = (text: string): boolean =>
    isObject(parseJson(text)) && JSON.stringify(valueIn(text)) === JSON.stringify(valueIn(source));
  if (hasSourceValue(target)) return target;
  if (!isObject(parseJson(target))) return source;

  const { applyEdits, modify } = await import('jsonc-parser');
  const indent = /^[ \t]+/m.exec(target)?.[0] ?? '  ';
  const formattingOptions = { insertSpaces: indent[0] === ' ', tabSize: indent.length };
  try {
    const edited = applyEdits(target, modify(target, keys, valueIn(source), { formattingOptions }));
    // If a key occurs twice, the edit changes the first occurrence but the runner reads the last.
    return hasSourceValue(edited) ? edited : source;
  } catch {
    return source;
  }
}

/** For TOML and INI files, the entry is every section whose name starts with `name`. */
function copySections(name: string, source: string, target: string): string {
  const sectionsOf = (text: string): string[] => text.split(/^(?=[ \t]*\[[^\n=,]*\][ \t]*(?:#.*)?\r?$)/m);
  const isInEntry = (section: string): boolean => section.replace(/[\s["']/g, '').startsWith(name);
  const entryText = (text: string): string =>
    sectionsOf(text)
      .filter(isInEntry)
      .map((section) => section.trim())
      .join('\n\n');
  if (entryText(source) === entryText(target)) return target;
  const otherSections = sectionsOf(target).filter((section) => !isInEntry(section));
  const parts = [otherSections.join('').trimEnd(), entryText(source)];
  return `${parts.filter(Boolean).join('\n\n')}\n`;
}
