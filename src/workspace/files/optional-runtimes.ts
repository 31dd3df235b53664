// Installs optional runtimes: sets of npm packages that are too large to ship with Longrein. Each goes into the data
// directory when the user asks for it.
import { join } from 'node:path';
import type { Workspace } from '../../core/workspace.ts';
import { readText, writeFileAtomic } from '../../formats/user-files.ts';
import { statOf } from '../../util/paths.ts';
import { runProgram } from '../process/run-program.ts';

export interface OptionalRuntime {
  name: string;
  /** The exact version of each package, by name. */
  packages: Record<string, string>;
}

const runtimeFolder = (home: string, { name }: OptionalRuntime): string => join(home, 'runtimes', name);
/** The stamp file is written last, and lists the versions that were installed. */
const stampPath = (home: string, runtime: OptionalRuntime): string => join(runtimeFolder(home, runtime), '.installed');

/** The package.json from which the runtime's packages are resolved. */
export const runtimeManifestPath = (home: string, runtime: OptionalRuntime): string =>
  join(runtimeFolder(home, runtime), 'package.json');

export const isRuntimeInstalled = (home: string, runtime: OptionalRuntime): boolean =>
  Boolean(statOf(stampPath(home, runtime))) && readText(stampPath(home, runtime)) === JSON.stringify(runtime.packages);

export async function installRuntime(home: string, runtime: OptionalRuntime, env: Workspace['env']): Promise<void> {
  writeFileAtomic(
    runtimeManifestPath(home, runtime),
    JSON.stringify({ private: true, dependencies: runtime.packages }),
  );
  const flags = ['--ignore-scripts', '--omit=optional', '--no-audit', '--no-fund', '--loglevel=error'];
  await runProgram(['npm', 'install', ...flags], { cwd: runtimeFolder(home, runtime), env });
  writeFileAtomic(stampPath(home, runtime), JSON.stringify(runtime.packages));
}
