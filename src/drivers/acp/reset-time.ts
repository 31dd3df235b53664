// Reads from an agent's message when a usage limit ends.

const DAY_MS = 86_400_000;
const UNIT_MS: Record<string, number> = { d: DAY_MS, h: 3_600_000, m: 60_000, s: 1000 };
const MONTHS = 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ');

const AMOUNT = /(\d+(?:\.\d+)?) ?(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z])/gi;
const DELAY = new RegExp(`(?:again|retry|resets?) (?:in|after) ~?((?:${AMOUNT.source}[, ]*(?:and )?)+)`, 'i');
const CLOCK_TIME =
  /(?:resets?|again)(?: at| on)? (?:(?<month>[a-z]{3})[a-z]* (?<day>\d\d?)(?:st|nd|rd|th)?,? (?:\d{4},? )?(?:at )?)?(?<hour>\d\d?)(?::(?<minute>\d\d))?\s?(?<half>[ap]m)(?: \((?<zone>[\w/+-]+)\))?/i;

/** In milliseconds since 1970. A time of day without a zone is this machine's. */
export function findResetTime(text: string, now: number): number | undefined {
  const [, iso] = /(?:resets?|again)\D{0,12}(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d))/i.exec(text) ?? [];
  if (iso) return Date.parse(iso) || undefined;
  const [, seconds] = /(?:limit reached\||"resets?_?at":"?)(\d{10})(?:\d{3})?\b/i.exec(text) ?? [];
  if (seconds) return Number(seconds) * 1000;
  const [, wait] = /"retry[_-]?(?:after|delay)":"?(\d+(?:\.\d+)?)s?["},]/i.exec(text) ?? [];
  if (wait) return Math.ceil(now + Number(wait) * 1000);
  const [, delay] = DELAY.exec(text) ?? [];
  if (!delay) return findClockTime(text, now);
  const amounts = [...delay.toLowerCase().matchAll(AMOUNT)];
  return Math.ceil(
    amounts.reduce((sum, [, count, unit = '']) => sum + Number(count) * (UNIT_MS[unit.charAt(0)] ?? 0), now),
  );
}

function findClockTime(text: string, now: number): number | undefined {
  const { month, day, hour, minute = '0', half, zone } = CLOCK_TIME.exec(text)?.groups ?? {};
  if (!hour) return undefined;
  let offsetAt: (time: number) => number;
  try {
    offsetAt = zoneOffsets(zone);
  } catch {
    return undefined; // The zone is unknown.
  }
  // This date's UTC fields hold what the zone's clocks show.
  const wall = new Date(now + offsetAt(now));
  wall.setUTCHours((Number(hour) % 12) + (half?.toLowerCase() === 'pm' ? 12 : 0), Number(minute), 0, 0);
  if (month) wall.setUTCMonth(MONTHS.indexOf(month.toLowerCase()), Number(day));
  const instant = (): number => wall.getTime() - offsetAt(wall.getTime() - offsetAt(now));
  // A time that has only just passed means that the reset is due, and not that it is a day or a year away.
  if (instant() < now - 10 * 60_000) {
    if (month) wall.setUTCFullYear(wall.getUTCFullYear() + 1);
    else wall.setUTCDate(wall.getUTCDate() + 1);
  }
  return instant();
}

/** Returns a function that gives how far the zone's clocks are ahead of UTC at a time, in milliseconds. */
function zoneOffsets(timeZone: string | undefined): (time: number) => number {
  const format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  return (time) => {
    const [, sign = '+', hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(format.format(time)) ?? [];
    return Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes)) * 60_000;
  };
}
