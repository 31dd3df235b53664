#!/bin/bash
set -e
cat > src/price.mjs <<'END'
export function label(amount, currency = 'EUR') {
  return `${amount.toFixed(2)} ${currency}`;
}
END
