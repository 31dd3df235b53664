const { label } = await import('./src/price.mjs');

const ok = label?.(5) === '5.00 EUR' && label(5, 'USD') === '5.00 USD';
console.log(ok ? 'ok' : 'label(5) must be 5.00 EUR, and with USD it must be 5.00 USD');
process.exitCode = ok ? 0 : 1;
