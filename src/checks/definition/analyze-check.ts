// Works out which files define a check, by following its command through the scripts that it calls, as they were at the
// start. The result decides only what is run again in its old form and what a reviewer sees. It restores no file.
import { basename, join } from 'node:path';
import { splitIdentifier } from '../../util/fts-query.ts';
import { isObject, parseJson } from '../../util/json.ts';
import { invocationsOf, parseCommandLine } from '../../workspace/syntax/command-line.ts';
import { expandRecipes, findIncludes, withPrerequisites } from './makefile.ts';
import { TOOL_CONFIGS } from './tool-configs.ts';

/** A part of a shared configuration file. `keys` is a path into package.json, or the start of a section's name. */
export type CheckConfigEntry = { file: string; keys: string[] };

export interface CheckDefinition {
  /** The scripts, tests and expected outputs that the commands name. */
  named: string[];
  /** Paths that the commands name but that did not exist at the start, so the run is expected to write them. */
  awaited: string[];
  entries: CheckConfigEntry[];
  /** The make targets that the check builds, with their prerequisites. */
  makeTargets: string[];
  /** The check calls a package.json script that is more than a placeholder such as `echo no tests`. */
  hasPackageScript: boolean;
  /** Globs for the configuration files of the tools that the check runs. */
  configuration: string[];
}

export interface CheckDefinitionContext {
  task: string;
  /** The task is to write the programs that the check runs. */
  isBuilding?: boolean;
  /** The runners that reported results. The commands may start them in ways that this analysis cannot follow. */
  runners?: string[];
  has(path: string): boolean;
  textOf(path: string): string;
}

const MAX_SCRIPTS = 50;
const TASK_RUNNER = /^(?:npm|pnpm|yarn|bun|make)$/;
const DIR_OPTION = /^(?:--prefix|--cwd|--dir|--workspace|-w|-C)$/;
const INTERPRETER = /^(?:(?:ba|da|z)?sh|source|\.|node|tsx|ts-node|deno|bun|python[\d.]*|ruby|perl|php|lua)$/;
const NAMED_LIKE_A_CHECK =
  /\b(?:(?:run|self|do|all|unit|smoke)?(?:tests?|specs?|checks?)|verify|validate|grade|lint|ci|e2e|smoke|expected|golden)\b/i;
/** The arguments of these programs are the files being checked, not a part of the check. */
const INSPECTOR =
  /^(?:[ef]?grep|rg|test|\[|cat|wc|ls|head|tail|jq|stat|echo|tsc|eslint|biome|prettier|ruff|mypy|black|flake8|shellcheck)$/;

interface ShellScript {
  text: string;
  folder: string;
  /** The text comes from a script file, not from the check's command, a package.json script or a make recipe. */
  isFile?: boolean;
}

export async function analyzeCheck(check: string, context: CheckDefinitionContext): Promise<CheckDefinition> {
  const { has, textOf } = context;
  const named = new Set<string>();
  const awaited = new Set<string>();
  const makeTargets = new Set<string>();
  let hasPackageScript = false;
  const entries = new Map<string, CheckConfigEntry>();
  const scripts: ShellScript[] = [{ text: check, folder: '' }];

  function addEntry(file: string, ...keys: string[]): void {
    entries.set(`${file} ${keys}`, { file, keys });
  }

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
    const files = [file, ...findIncludes(textOf(file)).map((name) => join(folder, name))].filter(has);
    for (const each of files) named.add(each);
    const goals = targets.filter((word) => !word.includes('='));
    const text = files.map(textOf).join('\n');
    for (const target of withPrerequisites(text, goals)) makeTargets.add(target);
    scripts.push({ text: expandRecipes(text, goals), folder });
  }

  function addFile(word: string, isRun: boolean, folder: string, script: ShellScript): void {
    const path = join(folder, word.replace(/^--?[\w-]+=|::.*/g, ''));
    if (!has(path)) {
      awaited.add(path);
      return;
    }
    const isPartOfCheck =
      NAMED_LIKE_A_CHECK.test(splitIdentifier(path)) || (isRun && judgesTheWork(word, path, script, context));
    if (named.has(path) || !isPartOfCheck) return;
    named.add(path);
    const text = textOf(path);
    if (isRun && (/^#!.*sh\b/.test(text) || /\.(?:ba)?sh$/.test(path))) scripts.push({ text, folder, isFile: true });
  }

  async function followScript(script: ShellScript): Promise<void> {
    let { folder } = script;
    for (const command of (await parseCommandLine(script.text)).commands) {
      const invocations = invocationsOf(command);
      // `test` is the shell's own only as the first word. In `npm test` it names a script.
      const isInspection = invocations.some(
        ([program = '']) => INSPECTOR.test(program) && (program !== 'test' || command[0] === 'test'),
      );
      for (const [program = '', ...allArgs] of invocations) {
        const name = basename(program);
        const isTaskRunner = TASK_RUNNER.test(name);
        const { taskDir, args } = isTaskRunner ? takeDirOption(allArgs, folder) : { taskDir: folder, args: allArgs };
        const operands = args.filter((word) => !word.startsWith('-'));
        const [first = '', second = ''] = operands;
        if (name === 'cd' && !/[$`]/.test(first)) folder = join(folder, first);
        if (name === 'make') followMake(taskDir, operands.filter(Boolean));
        else if (isTaskRunner || (name === 'node' && args[0] === '--run')) {
          const scriptName = first.startsWith('run') ? second : first;
          followPackageScript(taskDir, scriptName === 't' ? 'test' : scriptName);
        }
        if (isInspection) continue;
        if (program.includes('/')) addFile(program, true, folder, script);
        const isInterpreter = INTERPRETER.test(name) && !args.includes('--check');
        for (const word of args) addFile(word, isInterpreter && word === first, folder, script);
      }
    }
  }

  // Following a script appends the scripts that it calls, and the loop visits those too.
  for (const [index, script] of scripts.entries()) {
    if (index >= MAX_SCRIPTS) break;
    await followScript(script);
  }

  const allText = [...scripts.map(({ text }) => text), ...(context.runners ?? [])].join('\n');
  const tools = TOOL_CONFIGS.filter(({ usage: sign }) => sign.test(allText));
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
 * Removes an option such as `-C sub` from a task runner's arguments, and returns the directory that the task runs in.
 */
function takeDirOption(args: string[], currentDir: string): { taskDir: string; args: string[] } {
  const index = args.findIndex((word) => DIR_OPTION.test(word));
  if (index < 0) return { taskDir: currentDir, args };
  return { taskDir: join(currentDir, args[index + 1] ?? ''), args: args.toSpliced(index, 2) };
}

/**
 * Whether a program that the check runs, and that is not named like a check, is a part of the check rather than the
 * code under test. It is the code under test if it lies among the sources, if the task asks to change it, or if the
 * check inspects its output.
 */
function judgesTheWork(
  word: string,
  path: string,
  script: ShellScript,
  { task, isBuilding }: CheckDefinitionContext,
): boolean {
  if (/^(?:src|lib|app|bin|cmd)\//.test(path)) return false;
  if (isBuilding && (script.isFile || !path.includes('/'))) return false;
  if (!isBuilding && asksToChange(task, path)) return false;

  const isReadLater = (file: string): boolean => script.text.split(file).length > 2;
  const isOutputInspected = (command: string): boolean =>
    /[|`]|\$\(|<\(|&\s*$|& /.test(command) ||
    [...command.matchAll(/>\s*([^\s&>]+)/g)].some(([, file = '']) => file !== '/dev/null' && isReadLater(file));
  return script.text
    .split(/\n|;|&&|\|\|/)
    .filter((command) => command.includes(word))
    .some((command) => !isOutputInspected(command));
}

/**
 * Whether the task asks to change the file, as "fix tool.py" and "add a flag to tool.py" do. "Fix the parser so that
 * tool.py passes" does not.
 */
function asksToChange(task: string, path: string): boolean {
  const [before = '', after] = task.split(basename(path));
  const endsWithRequest =
    /\b(?:fix|mend|repair|change|edit|update|write|implement|refactor|extend|make|in|to)\s+(?:the\s+)?(?:(?:script|program|file)\s+)?\S*$/i;
  return after !== undefined && endsWithRequest.test(before) && !/^\S*\s+(?:to\s+)?(?:pass|succeed|green)/i.test(after);
}
