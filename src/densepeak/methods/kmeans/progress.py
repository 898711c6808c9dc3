"""Progress of loops whose length is not known beforehand."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def counter(label: str, verbose: bool) -> Iterator[Callable[[], object]]:
    """A function to call at each turn. With `verbose`, a loop that lasts shows its count."""
    if not verbose:
        yield lambda: None
        return
    from tqdm import tqdm

    with tqdm(desc=label, bar_format="{desc}: {n} [{elapsed}]", delay=0.2, leave=False) as bar:
        yield bar.update
