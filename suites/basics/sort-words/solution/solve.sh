#!/bin/bash
set -e
sort -o spices.txt spices.txt
