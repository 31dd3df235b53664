// Runs `npm ci` in the directory given as an argument, or in this one, unless the lock file is unchanged since the last
// time.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';

// When start.mjs imports this file, the arguments are the CLI's.
if (import.meta.filename === process.argv[1]) process.chdir(process.argv[2] ?? '.');

const STAMP = 'node_modules/.installed';
const wanted = createHash('sha1').update(readFileSync('package-lock.json')).digest('hex');

if (!existsSync(STAMP) || readFileSync(STAMP, 'utf8') !== wanted) {
  execFileSync('npm', ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'], {
    stdio: ['ignore', 2, 2],
  });
  writeFileSync(STAMP, wanted);
}
