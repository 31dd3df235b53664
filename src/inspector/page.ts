// The inspector's single page, with its script and styles inline. Its content security policy lets nothing else run or load.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import type { ExportedRuns } from '../views/overview.ts';

const readWebAsset = (name: string): string =>
  readFileSync(
    join(dirname(createRequire(import.meta.url).resolve('longrein/package.json')), 'dist/web', name),
    'utf8',
  );

const cspHash = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

/** With `runs`, the data is embedded in the page, which then needs no server. */
export function renderPage(runs?: ExportedRuns): string {
  const [script, style] = [readWebAsset('main.js'), readWebAsset('main.css')];
  const policy = `default-src 'none'; script-src ${cspHash(script)}; style-src ${cspHash(style)}; img-src data:; base-uri 'none'; form-action 'none'`;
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
