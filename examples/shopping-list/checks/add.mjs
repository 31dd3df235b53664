import { assert, page, post, reset } from './lib.mjs';

await reset();
await post('/add', { name: '<b>x' });
const p = await page();
assert.match(p, /<form/);
assert.match(p, /&#60;b&#62;x|&lt;b&gt;x/);
