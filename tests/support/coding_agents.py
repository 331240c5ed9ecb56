"""A user's home and project, with each coding agent signed in to a scripted model."""

import asyncio
import json
import subprocess

from tests.support.processes import Done
from tests.support.scripted_model import ScriptedModel, Use

KINDS = ("claude", "codex", "gemini")
MORE_KINDS = ("opencode", "qwen", "copilot", "vibe")
ALL_KINDS = (*KINDS, *MORE_KINDS)
SLOW = 120
ASKS = {"claude": "default", "codex": "read-only", "gemini": "default", "qwen": "default"}
NEVER_ASKS = {
    "claude": "bypassPermissions",
    "codex": "agent-full-access",
    "gemini": "yolo",
    "opencode": "build",
    "qwen": "yolo",
    "copilot": "Agent",
    "vibe": "auto-approve",
}
HEADLESS = {"claude": ["claude", "-p"], "codex": ["codex", "exec"], "gemini": ["gemini", "-p"]}
# Only the sealed runs skip Codex's review of hooks. One test goes through it.
TRUSTS = {"claude": [], "codex": ["--dangerously-bypass-hook-trust"], "gemini": []}
UNATTENDED = {
    "claude": ["--permission-mode", "bypassPermissions", "--settings", '{"skipDangerousModePermissionPrompt": true}'],
    "codex": ["--dangerously-bypass-approvals-and-sandbox", *TRUSTS["codex"]],
    "gemini": ["--yolo"],
}
IS_READY = {"claude": "❯", "codex": "Ask Codex", "gemini": "Type your message"}
_COLOURS = [{"label": "Red", "description": "Warm"}, {"label": "Blue", "description": "Cool"}]
ASKS_FOR_A_COLOUR = {
    "questions": [{"question": "Which colour?", "header": "Colour", "options": _COLOURS, "multiSelect": False}]
}

CODEX_CONFIG = """\
# My own settings.
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false

[analytics]
enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
stream_max_retries = 0
request_max_retries = 0

[projects."{project}"]
trust_level = "trusted"
"""

VIBE_CONFIG = """\
active_model = "scripted"
enable_telemetry = false
enable_update_checks = false

[[providers]]
name = "local"
api_base = "{url}/v1"

[[models]]
name = "scripted"
alias = "scripted"
provider = "local"
supports_images = true

[[models]]
name = "other"
alias = "other"
provider = "local"
"""


def claim(kind, name):
    """A call of a room tool. Vibe's model reaches an MCP tool only through a script."""
    if kind == "vibe":
        return Use(
            "run_typescript",
            {"code": f"async function main() {{ return await tools.mcp_coalition.claim({{name: {name!r}}}) }}"},
        )
    return Use("claim", {"name": name})


class Workstation:
    def __init__(self, folder, machine):
        self.machine = machine
        self.user_home = folder / "user"
        self.project = folder / "project"
        self.models = {kind: ScriptedModel() for kind in ALL_KINDS}
        self.project.mkdir()
        subprocess.run(["git", "init", "-q", "-b", "main", self.project], check=True)
        self._sign_in()

    def write(self, name, content):
        path = self.user_home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))

    def _sign_in(self):
        self.write(".gitconfig", "[user]\nname = sam\nemail = sam@example.org\n")
        self.write(".codex/config.toml", CODEX_CONFIG.format(url=self.models["codex"].url, project=self.project))
        self.write(".gemini/trustedFolders.json", {str(self.project): "TRUST_FOLDER"})
        self.write(
            ".gemini/settings.json",
            {
                "general": {"enableAutoUpdate": False},
                "model": {"name": "gemini-2.5-flash"},
                "privacy": {"usageStatisticsEnabled": False},
                "security": {"auth": {"selectedType": "gemini-api-key"}},
            },
        )
        self.write(
            ".claude.json",
            {
                "customApiKeyResponses": {"approved": ["scripted"], "rejected": []},
                "hasCompletedOnboarding": True,
                "projects": {str(self.project): {"hasTrustDialogAccepted": True}},
            },
        )
        qwen_model = {
            "baseUrl": f"{self.models['qwen'].url}/v1",
            "envKey": "OPENAI_API_KEY",
            "generationConfig": {"modalities": {"image": True}},
        }
        self.write(
            ".qwen/settings.json",
            {
                "general": {"enableAutoUpdate": False},
                "memory": {"enableManagedAutoMemory": False},  # It would use up steps of the script.
                "privacy": {"usageStatisticsEnabled": False},
                "security": {"auth": {"selectedType": "openai"}},
                "modelProviders": {"openai": [qwen_model | {"id": id} for id in ("scripted", "other")]},
            },
        )
        self.write(".vibe/config.toml", VIBE_CONFIG.format(url=self.models["vibe"].url))
        described = {
            "modalities": {"input": ["text", "image"], "output": ["text"]},
            "limit": {"context": 200_000, "output": 8000},
        }
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.models['opencode'].url}/v1"},
            "models": {"scripted": described, "other": {}},
        }
        self.write(
            ".config/opencode/opencode.json",
            {"model": "local/scripted", "autoupdate": False, "provider": {"local": provider}},
        )

    @property
    def variables(self):
        return {
            "HOME": str(self.user_home),
            "CI": "",
            "NODE_COMPILE_CACHE": "/tmp/node-compile-cache",  # The sandbox's own /tmp, which all the tests share.
            "ANTHROPIC_API_KEY": "scripted",
            "ANTHROPIC_BASE_URL": self.models["claude"].url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "GEMINI_API_KEY": "scripted",
            "GOOGLE_GEMINI_BASE_URL": self.models["gemini"].url,
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENAI_BASE_URL": f"{self.models['qwen'].url}/v1",
            "OPENAI_API_KEY": "scripted",
            "OPENAI_MODEL": "scripted",
            "COPILOT_PROVIDER_BASE_URL": f"{self.models['copilot'].url}/v1",
            "COPILOT_MODEL": "scripted",
            "COPILOT_OFFLINE": "true",
            "SSL_CERT_DIR": "/usr/share/ca-certificates/mozilla",  # Copilot wants roots even for plain HTTP.
        }

    async def run(self, *command, cwd=None):
        """A command of the user's, in their project."""
        done = await asyncio.to_thread(
            subprocess.run,
            list(map(str, command)),
            cwd=cwd or self.project,
            env=self.machine.environment(**self.variables),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
        )
        return Done(done.returncode, done.stdout, done.stderr)

    def start(self, *arguments):
        """A `coalition` command that goes on running."""
        return self.machine.start(*arguments, variables=self.variables, cwd=self.project)

    def close(self):
        for model in self.models.values():
            model.close()
