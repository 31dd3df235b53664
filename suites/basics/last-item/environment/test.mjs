const { first, last } = await import('./list.mjs');

const ok = first?.([4, 5, 6]) === 4 && last?.([4, 5, 6]) === 6;
console.log(ok ? 'ok' : 'for [4, 5, 6], first must return 4 and last must return 6');
process.exitCode = ok ? 0 : 1;
