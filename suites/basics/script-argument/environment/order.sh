#!/bin/bash
echo "Ordered: tea"
echo "Thank you"
