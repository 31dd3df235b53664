import assert from 'node:assert/strict';
import { pathToFileURL } from 'node:url';

process.on('uncaughtException', (error) => {
  console.error(String(error?.message ?? error).slice(0, 1500));
  process.exit(1);
});
const load = (file) => import(pathToFileURL(file));

const { label } = await load('src/price.mjs');
assert.deepEqual([label(5), label(1.5), label(12, 'JPY')], ['5.00 EUR', '1.50 EUR', '12.00 JPY']);

console.log('\nall checks passed');
process.exit(0);
