#!/bin/bash
set -e
cat > order.sh <<'END'
#!/bin/bash
echo "Ordered: $1"
echo "Thank you"
END
