#!/bin/sh
exec "$(dirname "$0")/opkit-runtime" "$@"
