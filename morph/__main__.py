"""`python -m morph`, which is the `morph` command."""

import sys

from morph._cli import main

if __name__ == "__main__":
    sys.exit(main())
