#!/bin/sh
# The host's OPKIT_PYTHON. Builtins only: this runs on every start of a host's Python.
folder=${0%/*}
IFS= read -r python <"$folder/interpreter"
exec "$python" -I -S -u -X utf8 "$folder/stand_in.py" "$@"
