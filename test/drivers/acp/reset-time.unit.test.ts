import { expect, test } from 'vitest';
import { findResetTime } from '../../../src/drivers/acp/reset-time.ts';

const NOW = Date.parse('2026-03-28T20:00:00Z');

test.each([
  ["You've hit your limit · resets 7pm (America/New_York)", '2026-03-28T23:00:00Z'],
  ['resets 12:30am (Asia/Kolkata)', '2026-03-29T19:00:00Z'],
  // The clocks go forward in that night.
  ['resets 7pm (Europe/Berlin)', '2026-03-29T17:00:00Z'],
  ['resets 8pm (UTC)', '2026-03-28T20:00:00Z'],
  ['resets Apr 2, 9am (UTC)', '2026-04-02T09:00:00Z'],
  ['resets Jan 2 at 9am (UTC)', '2027-01-02T09:00:00Z'],
  ['Try again in 1 day 2 hours 3 minutes.', '2026-03-29T22:03:00Z'],
  ['Your quota will reset after 2h3m4s.', '2026-03-28T22:03:04Z'],
  ['{"resetsAt":"2026-04-01T02:00:00+02:00"}', '2026-04-01T00:00:00Z'],
  ['Claude AI usage limit reached|1774742400', '2026-03-29T00:00:00Z'],
])('%s', (text, expected) => {
  expect(findResetTime(text, NOW)).toBe(Date.parse(expected));
});

test("a time without a zone is this machine's", () => {
  expect(findResetTime('Try again at Apr 3rd, 2026 3:15 PM.', NOW)).toBe(new Date(2026, 3, 3, 15, 15).getTime());
});

test.each(['Try again later.', 'resets 7pm (Middle/Earth)'])('"%s" states no time', (text) => {
  expect(findResetTime(text, NOW)).toBeUndefined();
});
