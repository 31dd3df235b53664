// Adapts settings that were written for a folder above the workspace, such as a monorepo's root, to the workspace.
import { relative, resolve } from 'node:path';
import picomatch from 'picomatch';
import { parseRules, withPattern } from '../core/rules.ts';
import { statOf } from '../util/paths.ts';
import { normalizeKey } from '../util/text.ts';
import type { SettingValue } from './settings.ts';

/** A command line is written for the folder that it runs in, and would do something else in another. */
export const isBoundToFolder = ({ name }: SettingValue): boolean => ['verify', 'setup'].includes(normalizeKey(name));

/** `base` is the folder that the setting was written for. */
export function rebaseSetting(setting: SettingValue, base: string, folder: string): SettingValue {
  const { name, value } = setting;
  if (base === folder || value === null) return setting;
  const mapEach = (change: (text: string) => string | string[]): SettingValue => ({
    ...setting,
    value: [value].flat().flatMap((each) => (typeof each === 'string' ? change(each.trim()) : [each])),
  });
  switch (normalizeKey(name)) {
    case 'deny':
    case 'ask':
      return mapEach((rule) => rebaseRestrictingRule(rule, base, folder));
    case 'allow':
      return mapEach((rule) => rebaseAllowRule(rule, base));
    case 'protect':
      return mapEach((glob) => (isBareName(glob) ? glob : narrowGlob(glob, base, folder)));
    case 'mount':
      return mapEach((path) => (path.startsWith('~') ? path : resolve(base, path)));
    case 'model':
    case 'profile':
      return statOf(resolve(base, String(value)))?.isFile()
        ? { ...setting, value: resolve(base, String(value)) }
        : setting;
    default:
      return setting;
  }
}

/** Such a pattern matches at any depth. */
const isBareName = (pattern: string): boolean => /^(?:\.\/)?(?!\.\.?\/?$)[^/]+\/?$/.test(pattern);

/** The rules that cover from `folder` what `text` covers from `base`. */
function rebaseRestrictingRule(text: string, base: string, folder: string): string[] {
  const [rule] = parseRules([text]);
  if (!rule || (rule.kind !== 'read' && rule.kind !== 'write') || rule.pattern.startsWith('~')) return [text];
  const { pattern } = rule;
  const fromBase = isBareName(pattern) ? `**/${pattern.replace(/^\.\//, '')}` : pattern.replace(/^\.?\//, '');
  // The second form holds in a subagent's copy of the workspace too.
  const patterns = [`${relative(folder, base)}/${fromBase}`, ...narrowGlob(fromBase, base, folder)];
  // A leading slash may also mean the file system's root.
  const asWritten = pattern.startsWith('/') || isBareName(pattern) ? [text] : [];
  return [...asWritten, ...patterns.map((each) => withPattern(rule, each))];
}

function rebaseAllowRule(text: string, base: string): string {
  const [rule] = parseRules([text]);
  if (!rule || (rule.kind !== 'read' && rule.kind !== 'write')) return text;
  const { kind, pattern } = rule;
  return pattern.startsWith('~') || isBareName(pattern) ? text : `${kind}(${resolve(base, pattern)})`;
}

/** The part of a glob from `base` that lies inside `folder`, written from there. Empty if it matches nothing there. */
function narrowGlob(glob: string, base: string, folder: string): string[] {
  const parts = glob.split('/').filter((part) => part && part !== '.');
  for (const name of relative(base, folder).split('/')) {
    const [first] = parts;
    if (!first || first === '**') break;
    if (first !== name && !picomatch.isMatch(name, first, { dot: true })) return [];
    parts.shift();
  }
  return [parts.join('/') || '**'];
}
