import shutil

import pytest
from hypothesis import HealthCheck, settings
from support import REFERENCE, Site, add_reference

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("reference") / "data.db"
    for table in sorted(REFERENCE.glob("*.csv")):
        add_reference(path, table.stem)
    return path


@pytest.fixture
def data(reference_file, tmp_path):
    """This test's own data.db, holding each reference CSV as a table."""
    return shutil.copy(reference_file, tmp_path / "data.db")


@pytest.fixture
def site(data):
    return Site(data)
