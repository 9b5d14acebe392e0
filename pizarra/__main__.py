import sys

from pizarra.ui.cli.main import main

sys.exit(main())
