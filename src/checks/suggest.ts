// A project's usual test command, as far as its files show it. It is only ever suggested.
import { join } from 'node:path';
import { bytesAt, namesIn } from '../formats/user-files.ts';
import { isObject, parseJson } from '../util/json.ts';

const MAX_FILE_BYTES = 1e6;

export function usualTestCommand(root: string): string | undefined {
  const names = new Set(namesIn(root));
  const has = (...some: string[]): boolean => some.some((name) => names.has(name));
  function textOf(name: string): string {
    try {
      return new TextDecoder().decode(bytesAt(join(root, name), MAX_FILE_BYTES));
    } catch {
      return ''; // A suggestion is worth no error.
    }
  }

  const manifest = parseJson(textOf('package.json'));
  const script = isObject(manifest) && isObject(manifest.scripts) ? manifest.scripts.test : undefined;
  if (typeof script === 'string' && !script.includes('no test specified'))
    return `${has('pnpm-lock.yaml') ? 'pnpm' : has('yarn.lock') ? 'yarn' : has('bun.lock', 'bun.lockb') ? 'bun run' : 'npm'} test`;

  const [, target] =
    /^(test|check) *:(?!=)/m.exec(['Makefile', 'makefile', 'GNUmakefile'].map(textOf).join('\n')) ?? [];
  if (target) return `make ${target}`;
  if (has('Cargo.toml')) return 'cargo test';
  if (has('go.mod')) return 'go test ./...';
  if (has('pom.xml')) return `${has('mvnw') ? './mvnw' : 'mvn'} test`;
  if (has('build.gradle', 'build.gradle.kts')) return `${has('gradlew') ? './gradlew' : 'gradle'} test`;

  const hasPythonTests = ['.', 'tests', 'test']
    .flatMap((folder) => namesIn(join(root, folder)))
    .some((name) => /^(?:test_.*|.*_test|conftest)\.py$|^pytest\.ini$/.test(name));
  if (has('manage.py')) return 'python3 manage.py test';
  if (!hasPythonTests && !/\bpytest\b/.test(textOf('pyproject.toml'))) return undefined;
  return has('uv.lock') ? 'uv run pytest' : has('poetry.lock') ? 'poetry run pytest' : 'python3 -m pytest';
}
