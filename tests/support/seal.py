"""The sandbox in which the real coding agents run: `python -m tests.support.seal COMMAND...`.

Inside it loopback is the only network, the environment is empty and the home is a scratch folder. So an
agent can reach no account, and sees nothing of the machine's own settings or keys.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
INSTALLED = CHECKOUT / ".agents"
PROGRAMS = ("claude", "codex", "gemini", "claude-agent-acp", "codex-acp", "opencode", "qwen", "copilot", "vibe-acp")
BIN = Path("/sealed/bin")
ETC = {
    "passwd": "sam:x:1000:1000::/home/sam:/bin/bash\n",
    "group": "sam:x:1000:\n",
    "hosts": "127.0.0.1 localhost\n",
}


def is_sealed():
    if not BIN.is_dir():
        return False
    interfaces = Path("/proc/net/dev").read_text().splitlines()[2:]
    return [line.split(":")[0].strip() for line in interfaces] == ["lo"]


def require(program):
    """Skip the test unless the program can be run sealed. In CI, fail it."""
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    if not is_sealed():
        give_up("the coding agents run only in the sandbox of `make test-agents`, which needs bubblewrap and Node 22")
    if not (BIN / program).exists():
        give_up(f"{program} is not installed; `make test-agents` installs it")


def copies():
    """Each of our own copies by its name. With install scripts off, some binaries stay in packages of their own."""
    packages = INSTALLED / "node_modules"
    found = {name: packages / ".bin" / name for name in PROGRAMS}
    found["claude"] = next(packages.glob("@anthropic-ai/claude-code-linux-*/claude"), packages / "claude")
    found["opencode"] = min(packages.glob("opencode-linux-*/bin/opencode"), default=packages / "opencode")
    found["vibe-acp"] = INSTALLED / "vibe/bin/vibe-acp"
    found["hcom"] = INSTALLED / "hcom/bin/hcom"  # The peer of the benchmarks.
    found["node"] = Path(shutil.which("node") or "node")
    return {name: path.resolve() for name, path in found.items() if path.exists()}


def sealed(command, *more_options):
    """The command line that runs `command` in the sandbox."""
    for name in PROGRAMS:
        if Path("/usr/bin", name).exists():
            sys.exit(f"/usr/bin/{name} would be on the sandbox's PATH, and is not one of the pinned copies.")
    programs = copies()
    etc = Path(tempfile.mkdtemp(prefix="coalition-etc-"))
    for name, text in ETC.items():
        (etc / name).write_text(text)

    options = ["--unshare-all", "--clearenv", "--uid", "1000", "--gid", "1000", "--die-with-parent"]
    options += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/home/sam", "--ro-bind", etc, "/etc"]
    for folder in ("/usr", sys.base_prefix, sys.prefix, CHECKOUT, programs["node"].parents[1]):
        options += ["--ro-bind", folder, folder]
    if (python := INSTALLED / "vibe/bin/python").exists():
        options += ["--ro-bind", *[python.resolve().parents[1]] * 2]
    for name in ("bin", "sbin", "lib", "lib64"):
        options += ["--symlink", f"usr/{name}", f"/{name}"]
    for name, path in programs.items():
        options += ["--symlink", path, BIN / name]
    variables = {
        "PATH": f"{BIN}:{Path(sys.executable).parent}:/usr/bin",
        "HOME": "/home/sam",
        "LANG": "C.UTF-8",
        "CI": os.environ.get("CI", ""),
    }
    for name, value in variables.items():
        options += ["--setenv", name, value]
    return ["bwrap", *map(str, options), *more_options, "--chdir", str(CHECKOUT), "--", *command]


if __name__ == "__main__":
    command = sys.argv[1:]
    # Without these the command runs as it is, and each test says why it is skipped.
    if shutil.which("bwrap") and shutil.which("node"):
        command = sealed(command)
    os.execvp(command[0], command)
