import shlex

import pytest

from eqsmith.cli import main


@pytest.fixture
def run(folder, monkeypatch, capsys):
    """Runs a command line in the ``folder`` that the test's module makes."""
    monkeypatch.chdir(folder)

    def run(line, status=0):
        with pytest.raises(SystemExit) as end:
            main(shlex.split(line.replace("\\", "/")))
        output = capsys.readouterr()
        assert end.value.code == status, output.err
        return output

    return run
