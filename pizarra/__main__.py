import sys

from pizarra.cli.main import main

sys.exit(main())
