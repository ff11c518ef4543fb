import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference():
    """The folder of outside values and data, which is not part of the project."""
    folder = os.environ.get("SKTIME_STABILITY_REFERENCE")
    if not folder:
        pytest.skip("SKTIME_STABILITY_REFERENCE is not set")
    return Path(folder)
