"""Find out before a long search whether its files can be written."""

from eqsmith.storage import FilePath, draft_of


def check_writable(path: FilePath) -> None:
    with draft_of(path):
        pass
