#!/bin/bash
set -e
cat > docs/checklist.md <<'END'
# Garden

- [x] Mow the lawn
- [x] Paint the fence
- [ ] Clean the pond
END
