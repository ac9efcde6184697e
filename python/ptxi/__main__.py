"""Runs a script that was written for a GPU, and checks every kernel that it launches.

usage: python -m ptxi [OPTION...] SCRIPT [ARGUMENT...]
       python -m ptxi [OPTION...] -m MODULE [ARGUMENT...]

The options and the exit codes are those of `ptxi exec`, which `ptxi exec --help` lists.
"""

import sys

from ptxi._command import host_python

if len(sys.argv) == 1:
    print(__doc__, end="", file=sys.stderr)
    sys.exit(2)
if sys.argv[1] in ("-h", "--help"):
    print(__doc__, end="")
    sys.exit(0)
host_python(sys.argv[1:])
