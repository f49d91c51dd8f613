import shutil

import pytest
from toolchain import ROOT, run


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """A git repository of the working tree as it stands, away from the checkout."""
    folder = tmp_path_factory.mktemp("repository")
    listed = run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(lambda name: (ROOT / name).exists(), listed.splitlines()):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    run("git", "init", "--initial-branch=main", cwd=folder)
    run("git", "add", ".", cwd=folder)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    run("git", *identity, "commit", "--message=Snapshot", cwd=folder)
    return folder
