"""Real git repositories, and an agent in one whose turns are shell commands."""

import subprocess

from coalition_tui.local.home import Home
from coalition_tui.review import operations
from coalition_tui.review.changing.landing import How
from coalition_tui.review.journal import Author
from coalition_tui.review.recorder import TurnRecorder
from coalition_tui.review.workbench import Workbench
from coalition_tui.review.worktrees import AgentWorktree
from coalition_tui.workspace.repository import Repository

GIT_CONFIG = "[user]\nname = sam\nemail = sam@example.org\n[init]\ndefaultBranch = main\n"
ODD_NAMES = (
    r"""printf x > "$(printf 'new\nline')"; printf x > "$(printf 'caf\351')"; echo x > ':(top)a b'; echo x > ./-n"""
)


def sh(folder, script):
    done = subprocess.run(["sh", "-ec", script], cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def new_repository(folder, script=""):
    """With the forty lines of cart.txt, and what the script makes, in its first commit."""
    folder.mkdir(exist_ok=True)
    sh(folder, f"git init -q; seq 40 > cart.txt\n{script}\ngit add -A; git commit -qm first")
    return folder


def with_submodule(folder):
    library = new_repository(folder.with_name("library"))
    sh(folder, f"git -c protocol.file.allow=always submodule add -q {library} lib; git commit -qm lib")


def files_in(folder):
    """All that lies in it, with content and permissions."""
    paths = (path for path in folder.rglob("*") if path.is_symlink() or path.is_file())
    return {path: (path.lstat().st_mode, path.readlink() if path.is_symlink() else path.read_bytes()) for path in paths}


def workbench():
    return Workbench(Home.find(), "local")


class Coder:
    """What a runner records of an agent, without the runner."""

    def __init__(self, project, id="bot", *, worktree=False, base=None):
        self.id = id
        self.folder = project
        if worktree:
            own = AgentWorktree(workbench(), Repository.at(project), id)
            own.prepare(base)
            self.folder = own.place
        self.recorder = TurnRecorder(Home.find(), Author(agent=id, room="lobby", host="local", folder=str(self.folder)))

    def turn(self, script):
        """Returns the status of each file that the turn has changed."""
        self.recorder.begin_turn("turn")
        sh(self.folder, script)
        return {file.path: file.status for file in self.recorder.end_turn([]).files}

    def do(self, operation, *arguments, **options):
        return operation(workbench(), self.id, "lobby", *arguments, **options)

    def changes(self, which=None):
        return self.do(operations.review, which).changes

    def counts(self, which=None):
        return {file.path: (file.added, file.removed) for file in self.changes(which).files}

    def undo(self, which=None):
        return self.do(operations.undo, which)

    def redo(self, which=None):
        return self.do(operations.redo, which)

    def text(self, name):
        return (self.folder / name).read_text()

    def look(self, scope=None):
        return self.do(operations.review, scope, is_a_look=True)

    def summary(self):
        return self.do(operations.review, None).summary

    def land(self, **how):
        return self.do(operations.land, How(**how))

    def notices(self):
        return list(self.recorder.journal.notices().values())
