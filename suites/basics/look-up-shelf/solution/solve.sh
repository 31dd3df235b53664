#!/bin/bash
set -e
head -n 3 stock.csv | tail -n 1 | cut -d, -f2 > answer.txt
