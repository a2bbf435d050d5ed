"""The script that the host starts. A script is compiled on every start, so this one is short."""

import sys

if __name__ == "__main__":
    if sys.hexversion < 0x030A0000:
        sys.exit("it is version " + sys.version.split()[0] + ", and opkit needs 3.10 or later")
    sys.path.append(__file__.rpartition("/")[0])
    from opkit_runner import supervisor

    supervisor.main()
