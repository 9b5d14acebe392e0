"""Where the tests keep the embedded model. Run as a module, it fetches the model ahead of them."""

import os
import tempfile

from agents.small.embedded.fetch import model_file
from schemas.config import Config

# Outside the home folder, and kept, so that the model is downloaded once.
CACHE = os.environ.get("PIZARRA_TEST_CACHE") or f"{tempfile.gettempdir()}/pizarra-test-cache-{os.getuid()}"

if __name__ == "__main__":
    os.environ["XDG_CACHE_HOME"] = CACHE
    model_file(Config().local_model, print)
