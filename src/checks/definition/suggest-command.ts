// Guesses a project's test command from its files. The guess is only suggested to the user, and never run.
import { join } from 'node:path';
import { listNames, readUserFileBytes } from '../../formats/user-files.ts';
import { isObject, parseJson } from '../../util/json.ts';

const MAX_FILE_BYTES = 1e6;

export function suggestTestCommand(root: string): string | undefined {
  const names = new Set(listNames(root));
  const has = (...some: string[]): boolean => some.some((name) => names.has(name));
  function readText(name: string): string {
    try {
      return new TextDecoder().decode(readUserFileBytes(join(root, name), MAX_FILE_BYTES));
    } catch {
      return ''; // An unreadable file must not fail the run for the sake of a suggestion.
    }
  }

  const manifest = parseJson(readText('package.json'));
  const script = isObject(manifest) && isObject(manifest.scripts) ? manifest.scripts.test : undefined;
  if (typeof script === 'string' && !script.includes('no test specified')) {
    if (has('pnpm-lock.yaml')) return 'pnpm test';
    if (has('yarn.lock')) return 'yarn test';
    if (has('bun.lock', 'bun.lockb')) return 'bun run test';
    return 'npm test';
  }

  const [, target] =
    /^(test|check) *:(?!=)/m.exec(['Makefile', 'makefile', 'GNUmakefile'].map(readText).join('\n')) ?? [];
  if (target) return `make ${target}`;
  if (has('Cargo.toml')) return 'cargo test';
  if (has('go.mod')) return 'go test ./...';
  if (has('pom.xml')) return `${has('mvnw') ? './mvnw' : 'mvn'} test`;
  if (has('build.gradle', 'build.gradle.kts')) return `${has('gradlew') ? './gradlew' : 'gradle'} test`;

  const hasPythonTests = ['.', 'tests', 'test']
    .flatMap((folder) => listNames(join(root, folder)))
    .some((name) => /^(?:test_.*|.*_test|conftest)\.py$|^pytest\.ini$/.test(name));
  if (has('manage.py')) return 'python3 manage.py test';
  if (!hasPythonTests && !/\bpytest\b/.test(readText('pyproject.toml'))) return undefined;
  if (has('uv.lock')) return 'uv run pytest';
  if (has('poetry.lock')) return 'poetry run pytest';
  return 'python3 -m pytest';
}
