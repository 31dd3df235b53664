#!/bin/bash
set -e
mv ./*.svg icons/
