export function first(items) {
  return items[0];
}

export function last(items) {
  return items[items.length];
}
