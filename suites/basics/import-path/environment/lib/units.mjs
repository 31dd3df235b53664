export function toMinutes(hours) {
  return hours * 60;
}
