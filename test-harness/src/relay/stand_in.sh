#!/bin/sh
# The host's OPKIT_PYTHON. Builtins only: this runs on every start of a host's Python.
folder=${0%/*}
IFS= read -r python <"$folder/interpreter"
# A fixed seed orders sets alike in every host. `-I` would ignore it; the host passes no other such variable.
PYTHONHASHSEED=0 exec "$python" -s -S -u -X utf8 "$folder/stand_in.py" "$@"
