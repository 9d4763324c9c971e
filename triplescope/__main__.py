import sys

from triplescope.main import main

sys.exit(main())
