import { assert, page, post, reset } from './lib.mjs';

await reset();
await post('/add', { name: 'milk' });
await post('/tick', { i: 0 });
assert.match(await page(), /class="done"/);
