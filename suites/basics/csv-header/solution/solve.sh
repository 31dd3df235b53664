#!/bin/bash
set -e
cat > data/rain.csv <<'END'
month,millimetres
April,48
May,61
June,33
END
