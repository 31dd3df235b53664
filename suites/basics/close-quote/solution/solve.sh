#!/bin/bash
set -e
cat > status.sh <<'END'
#!/bin/bash
echo "Doors closed"
echo "Lights off"
echo "Alarm set"
END
