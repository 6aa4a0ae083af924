import sys

from rsbuild.cli import main

sys.exit(main())
