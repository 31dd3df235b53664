// The one page of the inspector, with its script and style in it. Its policy lets nothing else run or load.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import type { Exported } from '../views/overview.ts';

const built = (name: string): string =>
  readFileSync(
    join(dirname(createRequire(import.meta.url).resolve('longrein/package.json')), 'dist/web', name),
    'utf8',
  );

const hashOf = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

/** With `runs` it asks no server. */
export function pageWith(runs?: Exported): string {
  const [script, style] = [built('main.js'), built('main.css')];
  const policy = `default-src 'none'; script-src ${hashOf(script)}; style-src ${hashOf(style)}; img-src data:; base-uri 'none'; form-action 'none'`;
  const data =
    runs &&
    JSON.stringify(runs).replace(
      /[<\u007f-\u009f]/g,
      (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, '0')}`,
    );
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}${runs ? '' : "; connect-src 'self'"}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<link rel="icon" href="data:,">
<title>Longrein</title>
<style>${style}</style>
<body>
${data ? `<script type="application/json" id="runs">${data}</script>` : ''}
<script>${script}</script>
`;
}
