import sys

from mgp.cli import main

sys.exit(main())
