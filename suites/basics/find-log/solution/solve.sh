#!/bin/bash
set -e
for file in logs/*; do
  if [[ $(cat "$file") == *timeout* ]]; then basename "$file" > found.txt; fi
done
