import { toMinutes } from './units.mjs';

console.log(toMinutes(3), 'minutes');
