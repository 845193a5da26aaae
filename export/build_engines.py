#!/usr/bin/env python3
"""The same command as `ppe build`."""

import sys

from ppe_cli.main import main

if __name__ == "__main__":
    main(["build", *sys.argv[1:]])
