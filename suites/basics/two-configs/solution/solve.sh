#!/bin/bash
set -e
cat > dev.conf <<'END'
LOG_LEVEL=debug
WORKERS=1
END
cat > prod.conf <<'END'
LOG_LEVEL=warn
WORKERS=8
END
