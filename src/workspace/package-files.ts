// Finding the files that ship with Longrein but are not bundled into its code.
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

/** The absolute path of a file in Longrein's package. It is the same from the source and from every bundle. */
export const packagePath = (...parts: string[]): string =>
  join(dirname(createRequire(import.meta.url).resolve('longrein/package.json')), ...parts);

const scripts = new Map<string, string>();

/**
 * The text of a bash script, by its path from `src/workspace`. A clone reads the source, so that tests need no build.
 * An installed package has only the copies that the build puts in `dist/shell`.
 *
 * Lines that start with `#` are dropped. The text becomes part of a command line, where the words of a comment could
 * match a `pkill -f` that was meant for another process.
 */
export function loadShellScript(name: string): string {
  let script = scripts.get(name);
  if (script === undefined) {
    const source = packagePath('src/workspace', name);
    const path = existsSync(source) ? source : packagePath('dist/shell', name);
    script = readFileSync(path, 'utf8').replace(/^ *#.*\n/gm, '');
    scripts.set(name, script);
  }
  return script;
}
