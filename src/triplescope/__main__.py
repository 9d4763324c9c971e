import sys

from triplescope.cli.main import main

sys.exit(main())
