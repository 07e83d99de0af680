import pytest
from hypothesis import settings

from tests.support.gemini import Gemini
from tests.support.project import Project

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def gemini():
    server = Gemini()
    yield server
    server.close()


@pytest.fixture
def project(tmp_path, gemini):
    return Project(tmp_path, gemini)
