#!/bin/bash
set -e
cat > main.mjs <<'END'
import { toMinutes } from './lib/units.mjs';

console.log(toMinutes(3), 'minutes');
END
