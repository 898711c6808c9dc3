import pytest

from densepeak.files.columns import Choice
from densepeak.files.dataset import make_dataset
from densepeak.files.options import ReadOptions
from densepeak.files.reading import open_table


@pytest.fixture
def read(tmp_path):
    """read(text or path, **options) is the data set that the command line would cluster."""

    def read(content, name="table.csv", choice=None, metric=None, **options):
        path = content
        if isinstance(content, str | bytes):
            path = tmp_path / name
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return make_dataset(open_table(path, ReadOptions(**options)), choice or Choice(), metric)

    return read
