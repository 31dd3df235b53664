#!/bin/bash
set -e
cat > list.mjs <<'END'
export function first(items) {
  return items[0];
}

export function last(items) {
  return items[items.length - 1];
}
END
