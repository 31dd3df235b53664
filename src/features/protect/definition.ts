// Working out what defines a check: from its command, the scripts that it calls, and the files as they were at the start.
import { basename, join } from 'node:path';
import * as z from 'zod';
import { isObject, parseJson } from '../../core/json.ts';
import { partsOf } from '../../core/words.ts';
import { invocationsOf, parseCommandLine } from '../../workspace/command-line.ts';

export const definition = z.object({
  /** Files that the commands name. */
  named: z.array(z.string()),
  /** Parts of files that hold other things too: paths into a package.json, or the start of a section's name. */
  entries: z.array(z.object({ file: z.string(), keys: z.array(z.string()) })),
  /** Globs for the runners' configuration, which count for new files too. */
  runners: z.array(z.string()),
});
export type Definition = z.infer<typeof definition>;

export const TESTS = [
  '**/{test,tests,__tests__,testdata,__snapshots__}/**',
  '**/spec/**/*.{rb,js,ts,lua}',
  '**/*.test.*',
  '**/*.spec.{js,jsx,mjs,cjs,ts,tsx}',
  '**/{test_*,conftest,tests}.py',
  '**/*_test.*',
  '**/*_spec.{rb,lua}',
  '**/*{Test,Tests}.{java,kt,cs}',
  'test.*',
];

/** By a word that shows the runner to be in use. A file of such a name changes what it runs. */
const RUNNERS: [RegExp, string[]][] = [
  [
    /\b(?:py\.?test|tox|nox)\b/,
    [
      '**/conftest.py',
      '**/{,.}pytest.{ini,toml}',
      '**/tox.ini',
      'noxfile.py',
      '*.dist-info/entry_points.txt',
      '{,src/}{,_}pytest{,.py,/**}',
    ],
  ],
  [
    /\b(?:py\.?test|python[\d.]*|tox|nox)\b/,
    ['**/{site,user}customize{,.py,/**}', '**/*.pth', '{,src/}unittest{,.py,/**}'],
  ],
  [/\bjest\b/, ['**/jest.{config,setup}.*']],
  [/\bvitest\b/, ['**/vitest.{config,workspace,setup}.*']],
  [/\b(?:mocha|ava|karma|playwright)\b/, ['**/.mocharc*', '**/{ava,playwright}.config.*', '**/karma.conf.*']],
  [/\b(?:npm|npx|pnpm|yarn|bun)\b/, ['.npmrc', '.yarnrc{,.yml}', '.pnpmfile.cjs', 'bunfig.toml']],
  [/\b(?:make|just)\b/, ['{GNUmakefile,makefile,Makefile,justfile,Justfile}']],
  [/\bcargo\b/, ['.cargo/config{,.toml}']],
  [/\bgo test\b/, ['go.work']],
  [/\brspec\b/, ['.rspec']],
];

/** What these are given is the thing checked, not the check. */
const INSPECTORS =
  /^(?:[ef]?grep|rg|test|cat|wc|ls|head|tail|jq|stat|echo|tsc|eslint|biome|prettier|ruff|mypy|black|flake8|shellcheck|g?cc|g\+\+|clang|rustc|javac)$/;
const MOST_SCRIPTS = 50;

export interface Start {
  task: string;
  isBuilding?: boolean;
  has(path: string): boolean;
  textOf(path: string): string;
}

/** A program that the check merely runs: one among the sources, or one that the task says to change, as in "fix app.py". */
function isTheWork(path: string, { task, isBuilding }: Start): boolean {
  if (/\b(?:tests?|specs?|checks?|verify|expected)\b/i.test(partsOf(path))) return false;
  const before = task.includes(basename(path)) ? task.slice(0, task.indexOf(basename(path))).slice(-60) : '';
  return (
    isBuilding ||
    /^(?:src|lib|app)\//.test(path) ||
    /\b(?:fix|mend|repair|change|edit|update|write|implement|refactor|bugs?|in)\b/i.test(before)
  );
}

/** Those of the runners' names that stand for one path. Ignore rules could hide a new one from the snapshots. */
export const HIJACKERS = [
  'unittest',
  'unittest.py',
  'pytest',
  'pytest.py',
  '_pytest',
  'sitecustomize',
  'sitecustomize.py',
  'conftest.py',
  '.npmrc',
  '.cargo/config.toml',
];

export async function definitionOf(check: string, start: Start): Promise<Definition> {
  const named = new Set<string>();
  const entries = new Map<string, Definition['entries'][number]>();
  const addEntry = (file: string, ...keys: string[]): void => void entries.set(`${file} ${keys}`, { file, keys });
  const lines = [{ text: check, folder: '' }];

  function followScript(folder: string, name: string): void {
    const file = join(folder, 'package.json');
    const manifest = parseJson(start.has(file) ? start.textOf(file) : '');
    const scripts = isObject(manifest) && isObject(manifest.scripts) ? manifest.scripts : {};
    if (!Object.hasOwn(scripts, name) || entries.has(`${file} scripts,${name}`)) return;
    for (const each of [`pre${name}`, name, `post${name}`]) {
      addEntry(file, 'scripts', each);
      if (scripts[each]) lines.push({ text: String(scripts[each]), folder });
    }
  }

  /** Lines with variables are left out: they are how sources are built. */
  function followRecipes(folder: string, targets: string[]): void {
    const file = join(folder, 'Makefile');
    if (start.has(file)) named.add(file);
    for (const [, target = '', recipe = ''] of start.textOf(file).matchAll(/^([\w.-]+) *:.*\n((?:\t.*\n?)+)/gm)) {
      const plain = recipe
        .split('\n')
        .filter((line) => !line.includes('$'))
        .map((line) => line.replace(/^\t[@+-]*/, ''));
      if (targets.includes(target)) lines.push({ text: plain.join('\n'), folder });
    }
  }

  function addNamed(path: string, folder: string): void {
    if (!start.has(path) || named.has(path) || isTheWork(path, start)) return;
    named.add(path);
    if (/^#!.*sh\b/.test(start.textOf(path)) || /\.(?:ba)?sh$/.test(path))
      lines.push({ text: start.textOf(path), folder });
  }

  for (const line of lines) {
    if (lines.indexOf(line) >= MOST_SCRIPTS) break;
    let { folder } = line;
    for (const command of (await parseCommandLine(line.text)).commands) {
      const isInspection =
        command.some((word) => INSPECTORS.test(word) && word !== 'test') ||
        command[0] === 'test' ||
        command.includes('--check');
      for (const [program = '', ...all] of invocationsOf(command)) {
        const name = basename(program);
        const option = all.findIndex((word) => /^(?:--prefix|--cwd|--dir|--workspace|-w|-C)$/.test(word));
        const isTaskRunner = /^(?:npm|pnpm|yarn|bun|make)$/.test(name);
        const place = isTaskRunner && option >= 0 ? join(folder, all[option + 1] ?? '') : folder;
        const args = place === folder ? all : all.toSpliced(option, 2);
        const plain = args.filter((word) => !word.startsWith('-'));
        if (name === 'cd' && !/[$`]/.test(plain[0] ?? '')) folder = join(folder, plain[0] ?? '');
        if (name === 'make') followRecipes(place, plain);
        else if (isTaskRunner || (name === 'node' && args[0] === '--run'))
          followScript(place, (/^run/.test(plain[0] ?? '') ? plain[1] : plain[0])?.replace(/^t$/, 'test') ?? '');
        if (isInspection) continue;
        // Of two files that are compared, only one that is named as the standard is part of the check.
        const files = /^(?:diff|cmp)$/.test(name) ? args.filter((word) => /expect|golden|want|ref/i.test(word)) : args;
        for (const word of [...(program.includes('/') ? [program] : []), ...files])
          addNamed(join(folder, word.replace(/^--?[\w-]+=|::.*/g, '')), folder);
      }
    }
  }

  const all = lines.map(({ text }) => text).join('\n');
  for (const key of ['jest', 'mocha', 'ava'])
    if (new RegExp(`\\b${key}\\b`).test(all) && start.has('package.json')) addEntry('package.json', key);
  if (/\bpy\.?test\b/.test(all)) {
    addEntry('pyproject.toml', 'tool.pytest');
    addEntry('setup.cfg', 'tool:pytest');
  }
  return {
    named: [...named],
    entries: [...entries.values()],
    runners: RUNNERS.flatMap(([sign, globs]) => (sign.test(all) ? globs : [])),
  };
}
