#!/bin/bash
set -e
cat north.txt south.txt > route.txt
