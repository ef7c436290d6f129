import numpy as np
import pytest

from evalkit.attributes.space import calibrate
from evalkit.demo.faces import write_faces


@pytest.fixture(scope="session")
def real_file(data):
    return data / "face-attributes" / "lfw_attributes_subset.tsv"


@pytest.fixture(scope="session")
def real(real_file):
    return calibrate(real_file)


@pytest.fixture(scope="session")
def faces(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faces")
    write_faces(folder, seed=1)
    return folder


@pytest.fixture(scope="session")
def raw():
    rng = np.random.default_rng(0)
    shapes = {
        "Male": (0.5, 1),
        "Smiling": (-0.3, 2),
        "Big.Nose": (0, 0.3),
        "No Beard": (1, 1),
        "Youth": (-1, 0.8),
    }
    return {name: rng.normal(*shape, 400).astype(np.float32) for name, shape in shapes.items()}


@pytest.fixture(scope="session")
def space(raw):
    return calibrate(raw, items=[f"{row:03}" for row in range(400)])
