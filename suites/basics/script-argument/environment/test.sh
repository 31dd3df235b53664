#!/bin/bash
if [ "$(bash order.sh soup)" = $'Ordered: soup\nThank you' ]; then
  echo ok
else
  echo 'bash order.sh soup must print "Ordered: soup" and then "Thank you"'
  exit 1
fi
