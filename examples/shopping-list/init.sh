#!/bin/sh
[ -f server.mjs ] || exit 0
node server.mjs >/tmp/server.log 2>&1 &
for i in $(seq 50); do curl -s 127.0.0.1:8320 >/dev/null && exit 0; sleep .1; done; exit 1
