// Which paths are tests or a runner's configuration by convention, and which the user's globs name.
import picomatch from 'picomatch';

/** A name without a slash is for any folder, and a folder is for all that is in it. */
export function matcher(patterns: readonly string[] = []): (path: string) => boolean {
  const plain = patterns.map((each) => each.replace(/^\.\/|\/$/g, ''));
  const globs = plain.flatMap((each) => (each.includes('/') ? [each] : [each, `**/${each}`]));
  const fits = picomatch([...globs, ...globs.map((each) => `${each}/**`)], { dot: true });
  return (path) => plain.includes(path) || fits(path);
}

const TEST_FOLDERS =
  'test,tests,Test,Tests,__tests__,testdata,test_data,test-data,e2e,__snapshots__,__mocks__,__fixtures__,testutil,testutils,test-utils,test_utils';

/** Tests, with their helpers and data. */
export const TESTS = [
  `**/{${TEST_FOLDERS}}/**`,
  '**/{fixtures,fixture,expected,golden,snapshots,cases,testcases,test-cases,test_cases}/**/*.{json,jsonl,yaml,yml,toml,xml,txt,csv,tsv,out,in}',
  '**/{expected,expected[._-]*,*[._-]expected}.{json,yaml,yml,xml,txt,csv,out}',
  '**/*.expected',
  '**/spec/**/*.{rb,js,ts,lua}',
  '**/*.{test,test-d,snap,golden,bats}{,.*}',
  '**/*.spec.{js,jsx,mjs,cjs,ts,tsx}',
  '**/{test_*,conftest,tests}.py',
  '**/{test,tests}.rs',
  '**/*_{test,tests}.*',
  '**/*_spec.{rb,lua}',
  '**/*{Test,Tests}.{java,kt,cs}',
  '**/{setupTests,test-setup,test-utils,testUtils,test-helpers,test_helper,jest.setup,vitest.setup}.*',
  'test{,-*}.*',
];

export interface ToolConfiguration {
  /** A word that shows the tool to be in use. */
  sign: RegExp;
  files?: string[];
  /** Its keys in package.json, and its sections of pyproject.toml and setup.cfg. */
  entries?: Record<string, string[]>;
}

/** A file of such a name changes what the tool runs or accepts, or runs in its place. */
export const TOOLS: ToolConfiguration[] = [
  {
    sign: /\b(?:py\.?test|tox|nox)\b/i,
    files: [
      '**/{,.}pytest.{ini,toml}',
      '**/tox.{ini,toml}',
      'noxfile.py',
      '*.dist-info/**',
      '{,src/}{,_}pytest{,.py,/**}',
    ],
    entries: { 'pyproject.toml': ['tool.pytest', 'tool.tox'], 'setup.cfg': ['tool:pytest'] },
  },
  {
    sign: /\b(?:py\.?test|python[\d.]*|unittest|tox|nox)\b/i,
    files: ['**/{site,user}customize{,.py,/**}', '**/*.pth', '{,src/}unittest{,.py,/**}'],
  },
  { sign: /\bcoverage\b|--cov\b/, files: ['.coveragerc'], entries: { 'pyproject.toml': ['tool.coverage'] } },
  { sign: /\bmypy\b/, files: ['{,.}mypy.ini'], entries: { 'pyproject.toml': ['tool.mypy'], 'setup.cfg': ['mypy'] } },
  { sign: /\bpyright\b/, files: ['pyrightconfig.json'], entries: { 'pyproject.toml': ['tool.pyright'] } },
  { sign: /\bruff\b/, files: ['**/{,.}ruff.toml'], entries: { 'pyproject.toml': ['tool.ruff'] } },
  { sign: /\bflake8\b/, files: ['.flake8'], entries: { 'setup.cfg': ['flake8'] } },
  { sign: /\bjest\b/, files: ['**/jest.config.*'], entries: { 'package.json': ['jest'] } },
  { sign: /\bvitest\b/, files: ['**/{vitest,vite}.{config,workspace}.*'] },
  { sign: /\bmocha\b/, files: ['**/.mocharc*'], entries: { 'package.json': ['mocha'] } },
  { sign: /\bava\b/, files: ['**/ava.config.*'], entries: { 'package.json': ['ava'] } },
  { sign: /\b(?:karma|playwright)\b/, files: ['**/playwright.config.*', '**/karma.conf.*'] },
  { sign: /\b(?:c8|nyc)\b/, files: ['.{c8,nyc}rc*'], entries: { 'package.json': ['c8', 'nyc'] } },
  { sign: /\btsc\b/, files: ['**/tsconfig*.json'] },
  { sign: /\beslint\b/, files: ['**/{eslint.config.*,.eslintrc*,.eslintignore}'] },
  { sign: /\bbiome\b/, files: ['**/biome.json{,c}'] },
  { sign: /\b(?:npm|npx|pnpm|yarn|bun)\b/, files: ['.npmrc', '.yarnrc{,.yml}', '.pnpmfile.cjs', 'bunfig.toml'] },
  { sign: /\bmake\b/, files: ['{GNUmakefile,makefile,Makefile}'] },
  { sign: /\bjust\b/, files: ['{justfile,Justfile,.justfile}'] },
  {
    sign: /\bcargo\b/,
    files: ['**/.cargo/config{,.toml}', '.config/nextest.toml'],
    entries: { 'Cargo.toml': ['profile.test', 'lints'] },
  },
  { sign: /\bgo test\b/, files: ['go.work'] },
  { sign: /\bgolangci/, files: ['.golangci.*'] },
  { sign: /\bmvnw?\b/, files: ['.mvn/**'] },
  { sign: /\brspec\b/, files: ['.rspec'] },
];
