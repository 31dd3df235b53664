// Working out what defines a check: from its command, the scripts that it calls, and the files as they were at the start.
//
// The answer only decides what is run again in its old form and what a reviewer sees. No file is restored by it.
import { basename, join } from 'node:path';
import { partsOf } from '../util/fts-query.ts';
import { isObject, parseJson } from '../util/json.ts';
import { invocationsOf, parseCommandLine } from '../workspace/syntax/command-line.ts';
import { TOOLS } from './globs.ts';
import { includesOf, recipesOf, targetsNeeded } from './makefile.ts';

/** A part of a file that holds other things too: a path into a package.json, or the start of a section's name. */
export type ConfigEntry = { file: string; keys: string[] };

export interface CheckDefinition {
  /** The scripts, tests and expected outputs that the commands name. */
  named: string[];
  /** What they name that was not there at the start, and is therefore the run's to write. */
  awaited: string[];
  entries: ConfigEntry[];
  /** The targets that it has make build. */
  makeTargets: string[];
  /** It calls a package's script that does more than say that there are no tests. */
  hasPackageScript: boolean;
  /** Globs for the configuration of the tools that it runs. */
  configuration: string[];
}

export interface DefinitionContext {
  task: string;
  /** The programs that the check runs are what the run is there to write. */
  isBuilding?: boolean;
  /** The runners that have reported results, which the commands may reach in ways that cannot be followed. */
  runners?: string[];
  has(path: string): boolean;
  textOf(path: string): string;
}

const MAX_SCRIPTS = 50;
const INTERPRETER = /^(?:(?:ba|da|z)?sh|source|\.|node|tsx|ts-node|deno|bun|python[\d.]*|ruby|perl|php|lua)$/;
const NAMED_LIKE_A_CHECK =
  /\b(?:(?:run|self|do|all|unit|smoke)?(?:tests?|specs?|checks?)|verify|validate|grade|lint|ci|e2e|smoke|expected|golden)\b/i;
/** What these are given is the thing checked, not the check. */
const INSPECTOR =
  /^(?:[ef]?grep|rg|test|\[|cat|wc|ls|head|tail|jq|stat|echo|tsc|eslint|biome|prettier|ruff|mypy|black|flake8|shellcheck)$/;

interface Script {
  text: string;
  folder: string;
  /** It is the text of a file, rather than the check's own command or a package's or make's. */
  isFile?: boolean;
}

export async function definitionOf(check: string, context: DefinitionContext): Promise<CheckDefinition> {
  const { has, textOf } = context;
  const [named, awaited] = [new Set<string>(), new Set<string>()];
  const makeTargets = new Set<string>();
  let hasPackageScript = false;
  const entries = new Map<string, ConfigEntry>();
  const addEntry = (file: string, ...keys: string[]): void => void entries.set(`${file} ${keys}`, { file, keys });
  const scripts: Script[] = [{ text: check, folder: '' }];

  function followPackageScript(folder: string, name: string): void {
    const file = join(folder, 'package.json');
    const manifest = parseJson(textOf(file));
    const defined = isObject(manifest) && isObject(manifest.scripts) ? manifest.scripts : {};
    if (!name || entries.has(`${file} scripts,${name}`)) return;
    for (const each of [`pre${name}`, name, `post${name}`]) {
      addEntry(file, 'scripts', each);
      if (!Object.hasOwn(defined, each)) continue;
      scripts.push({ text: String(defined[each]), folder });
      hasPackageScript ||= !/^echo\b/.test(String(defined[each]));
    }
  }

  function followMake(folder: string, targets: string[]): void {
    const file = ['GNUmakefile', 'makefile', 'Makefile'].map((name) => join(folder, name)).find(has);
    if (!file) return;
    const files = [file, ...includesOf(textOf(file)).map((name) => join(folder, name))].filter(has);
    for (const each of files) named.add(each);
    const goals = targets.filter((word) => !word.includes('='));
    const text = files.map(textOf).join('\n');
    for (const target of targetsNeeded(text, goals)) makeTargets.add(target);
    scripts.push({ text: recipesOf(text, goals), folder });
  }

  function addFile(word: string, isRun: boolean, folder: string, script: Script): void {
    const path = join(folder, word.replace(/^--?[\w-]+=|::.*/g, ''));
    if (!has(path)) return void awaited.add(path);
    const isPartOfCheck =
      NAMED_LIKE_A_CHECK.test(partsOf(path)) || (isRun && givesTheVerdict(word, path, script, context));
    if (named.has(path) || !isPartOfCheck) return;
    named.add(path);
    const text = textOf(path);
    if (isRun && (/^#!.*sh\b/.test(text) || /\.(?:ba)?sh$/.test(path))) scripts.push({ text, folder, isFile: true });
  }

  for (const [index, script] of scripts.entries()) {
    if (index >= MAX_SCRIPTS) break;
    let { folder } = script;
    for (const command of (await parseCommandLine(script.text)).commands) {
      const invocations = invocationsOf(command);
      const isInspection = invocations.some(
        ([program = '']) => INSPECTOR.test(program) && (program !== 'test' || command[0] === 'test'),
      );
      for (const [program = '', ...all] of invocations) {
        const name = basename(program);
        const isTaskRunner = /^(?:npm|pnpm|yarn|bun|make)$/.test(name);
        const option = isTaskRunner
          ? all.findIndex((word) => /^(?:--prefix|--cwd|--dir|--workspace|-w|-C)$/.test(word))
          : -1;
        const place = option < 0 ? folder : join(folder, all[option + 1] ?? '');
        const args = option < 0 ? all : all.toSpliced(option, 2);
        const [first = '', second = '', ...rest] = args.filter((word) => !word.startsWith('-'));
        if (name === 'cd' && !/[$`]/.test(first)) folder = join(folder, first);
        if (name === 'make') followMake(place, [first, second, ...rest].filter(Boolean));
        else if (isTaskRunner || (name === 'node' && args[0] === '--run'))
          followPackageScript(place, (/^run/.test(first) ? second : first).replace(/^t$/, 'test'));
        if (isInspection) continue;
        if (program.includes('/')) addFile(program, true, folder, script);
        const isInterpreter = INTERPRETER.test(name) && !args.includes('--check');
        for (const word of args) addFile(word, isInterpreter && word === first, folder, script);
      }
    }
  }

  const allText = [...scripts.map(({ text }) => text), ...(context.runners ?? [])].join('\n');
  const tools = TOOLS.filter(({ sign }) => sign.test(allText));
  for (const [file, keys] of tools.flatMap((tool) => Object.entries(tool.entries ?? {})))
    for (const key of keys) addEntry(file, key);
  return {
    named: [...named],
    awaited: [...awaited],
    entries: [...entries.values()],
    makeTargets: [...makeTargets],
    hasPackageScript,
    configuration: tools.flatMap(({ files = [] }) => files),
  };
}

/**
 * Whether a program that the check runs, and that is not named like a check, judges the work rather than being it. It is
 * the work if it lies among the sources, if the task says to change it, or if the check goes on to look at what it does.
 */
function givesTheVerdict(word: string, path: string, script: Script, { task, isBuilding }: DefinitionContext): boolean {
  if (/^(?:src|lib|app|bin|cmd)\//.test(path)) return false;
  if (isBuilding && (script.isFile || !path.includes('/'))) return false;
  if (!isBuilding && asksToChange(task, path)) return false;

  const isReadLater = (file: string): boolean => script.text.split(file).length > 2;
  const isLookedAt = (command: string): boolean =>
    /[|`]|\$\(|<\(|&\s*$|& /.test(command) ||
    [...command.matchAll(/>\s*([^\s&>]+)/g)].some(([, file = '']) => file !== '/dev/null' && isReadLater(file));
  return script.text
    .split(/\n|;|&&|\|\|/)
    .filter((command) => command.includes(word))
    .some((command) => !isLookedAt(command));
}

/** "Fix tool.py" and "add a flag to tool.py" do. "Fix the parser so that tool.py passes" does not. */
function asksToChange(task: string, path: string): boolean {
  const [before = '', after] = task.split(basename(path));
  const endsWithRequest =
    /\b(?:fix|mend|repair|change|edit|update|write|implement|refactor|extend|make|in|to)\s+(?:the\s+)?(?:(?:script|program|file)\s+)?\S*$/i;
  return after !== undefined && endsWithRequest.test(before) && !/^\S*\s+(?:to\s+)?(?:pass|succeed|green)/i.test(after);
}
