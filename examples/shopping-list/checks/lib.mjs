export { default as assert } from 'node:assert/strict';

const U = 'http://127.0.0.1:8320';
export const page = async () => (await fetch(U)).text();
export const post = (p, o = {}) => fetch(U + p, { method: 'POST', body: new URLSearchParams(o) });
export const reset = () => post('/reset');
