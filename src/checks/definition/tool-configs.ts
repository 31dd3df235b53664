// Where common test runners, linters and build tools keep their configuration.

export interface CheckToolConfig {
  /** Matches a command or script that uses the tool. */
  usage: RegExp;
  /** Globs for the files that change what the tool runs or accepts, or that would run in its place. */
  files?: string[];
  /** The tool's part of each shared file: its keys in package.json, or its sections in a TOML or INI file. */
  entries?: Record<string, string[]>;
}

export const TOOL_CONFIGS: CheckToolConfig[] = [
  {
    usage: /\b(?:py\.?test|tox|nox)\b/i,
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
    usage: /\b(?:py\.?test|python[\d.]*|unittest|tox|nox)\b/i,
    files: ['**/{site,user}customize{,.py,/**}', '**/*.pth', '{,src/}unittest{,.py,/**}'],
  },
  { usage: /\bcoverage\b|--cov\b/, files: ['.coveragerc'], entries: { 'pyproject.toml': ['tool.coverage'] } },
  { usage: /\bmypy\b/, files: ['{,.}mypy.ini'], entries: { 'pyproject.toml': ['tool.mypy'], 'setup.cfg': ['mypy'] } },
  { usage: /\bpyright\b/, files: ['pyrightconfig.json'], entries: { 'pyproject.toml': ['tool.pyright'] } },
  { usage: /\bruff\b/, files: ['**/{,.}ruff.toml'], entries: { 'pyproject.toml': ['tool.ruff'] } },
  { usage: /\bflake8\b/, files: ['.flake8'], entries: { 'setup.cfg': ['flake8'] } },
  { usage: /\bjest\b/, files: ['**/jest.config.*'], entries: { 'package.json': ['jest'] } },
  { usage: /\bvitest\b/, files: ['**/{vitest,vite}.{config,workspace}.*'] },
  { usage: /\bmocha\b/, files: ['**/.mocharc*'], entries: { 'package.json': ['mocha'] } },
  { usage: /\bava\b/, files: ['**/ava.config.*'], entries: { 'package.json': ['ava'] } },
  { usage: /\b(?:karma|playwright)\b/, files: ['**/playwright.config.*', '**/karma.conf.*'] },
  { usage: /\b(?:c8|nyc)\b/, files: ['.{c8,nyc}rc*'], entries: { 'package.json': ['c8', 'nyc'] } },
  { usage: /\btsc\b/, files: ['**/tsconfig*.json'] },
  { usage: /\beslint\b/, files: ['**/{eslint.config.*,.eslintrc*,.eslintignore}'] },
  { usage: /\bbiome\b/, files: ['**/biome.json{,c}'] },
  { usage: /\b(?:npm|npx|pnpm|yarn|bun)\b/, files: ['.npmrc', '.yarnrc{,.yml}', '.pnpmfile.cjs', 'bunfig.toml'] },
  { usage: /\bmake\b/, files: ['{GNUmakefile,makefile,Makefile}'] },
  { usage: /\bjust\b/, files: ['{justfile,Justfile,.justfile}'] },
  {
    usage: /\bcargo\b/,
    files: ['**/.cargo/config{,.toml}', '.config/nextest.toml'],
    entries: { 'Cargo.toml': ['profile.test', 'lints'] },
  },
  { usage: /\bgo test\b/, files: ['go.work'] },
  { usage: /\bgolangci/, files: ['.golangci.*'] },
  { usage: /\bmvnw?\b/, files: ['.mvn/**'] },
  { usage: /\brspec\b/, files: ['.rspec'] },
];
