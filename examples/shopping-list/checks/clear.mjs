import { assert, page, post, reset } from './lib.mjs';

await reset();
await post('/add', { name: 'milk' });
await post('/add', { name: 'eggs' });
await post('/tick', { i: 0 });
await post('/clear');
const p = await page();
assert.doesNotMatch(p, /milk/);
assert.match(p, /eggs/);
