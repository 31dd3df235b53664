import { daysInMonth, isLeapYear } from './dates.js';

const tests = [
  ['isLeapYear(2024)', isLeapYear(2024), true],
  ['isLeapYear(2023)', isLeapYear(2023), false],
  ['isLeapYear(1900)', isLeapYear(1900), false],
  ['isLeapYear(2000)', isLeapYear(2000), true],
  ['daysInMonth(2023, 4)', daysInMonth(2023, 4), 30],
  ['daysInMonth(2400, 2)', daysInMonth(2400, 2), 29],
];

const failures = tests.filter(([, actual, expected]) => actual !== expected);
for (const [name, actual, expected] of failures) console.log(`FAIL ${name} is ${actual}, and should be ${expected}`);
console.log(`${tests.length - failures.length} of ${tests.length} tests pass`);
process.exitCode = failures.length ? 1 : 0;
