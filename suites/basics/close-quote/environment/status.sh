#!/bin/bash
echo "Doors closed"
echo "Lights off"
echo "Alarm set
