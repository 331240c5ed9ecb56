import pytest
import yaml

CONFIG = "human: sam\ndomains: [housing, career]\ntypes:\n  place: {folder: places}\n"


class Folder:
    """A vault as a person sees it: files."""

    def __init__(self, root):
        self.root = root

    def write(self, name, content):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def properties(self, name):
        return yaml.load(self.read(name).split("---")[1], yaml.BaseLoader)

    def files(self, folder):
        return sorted(path.relative_to(self.root).as_posix() for path in (self.root / folder).rglob("*.md"))


@pytest.fixture
def vault(home):
    folder = Folder(home / "vault")
    folder.write("_hippo/config.yaml", CONFIG)
    folder.write("party/scout.md", "---\ntype: party\ntitle: The Scout\nlane: Finds flats\nauthority: [housing]\n---\n")
    folder.write("places/Flat.md", "---\ntype: place\naliases: [the flat]\ntags: [housing]\n---\nProse.\n")
    return folder
