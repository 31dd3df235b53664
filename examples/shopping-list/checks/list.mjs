import { assert, page, reset } from './lib.mjs';

await reset();
assert.match(await page(), /Nothing to buy/);
