// Packages that are too large to come with Longrein. Each set is installed into the data folder when the user asks.
import { join } from 'node:path';
import type { Workspace } from '../../core/workspace.ts';
import { readText, writeWhole } from '../../formats/user-files.ts';
import { statOf } from '../../util/paths.ts';
import { runProgram } from '../process/run-program.ts';

export interface Runtime {
  name: string;
  /** With their exact versions. */
  packages: Record<string, string>;
}

const folderOf = (home: string, { name }: Runtime): string => join(home, 'runtimes', name);
const stampOf = (home: string, runtime: Runtime): string => join(folderOf(home, runtime), '.installed');

/** The file that its packages are resolved from. */
export const manifestOf = (home: string, runtime: Runtime): string => join(folderOf(home, runtime), 'package.json');

export const isInstalled = (home: string, runtime: Runtime): boolean =>
  Boolean(statOf(stampOf(home, runtime))) && readText(stampOf(home, runtime)) === JSON.stringify(runtime.packages);

export async function install(home: string, runtime: Runtime, env: Workspace['env']): Promise<void> {
  writeWhole(manifestOf(home, runtime), JSON.stringify({ private: true, dependencies: runtime.packages }));
  const flags = ['--ignore-scripts', '--omit=optional', '--no-audit', '--no-fund', '--loglevel=error'];
  await runProgram(['npm', 'install', ...flags], { cwd: folderOf(home, runtime), env });
  writeWhole(stampOf(home, runtime), JSON.stringify(runtime.packages));
}
