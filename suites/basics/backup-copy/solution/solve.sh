#!/bin/bash
set -e
mkdir backup
cp rota.csv backup/
