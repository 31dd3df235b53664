"""Runs the copy of Longrein that this file ships in as an agent of Harbor."""

import asyncio
import contextlib
import functools
import io
import shlex
import tarfile
import tempfile
import uuid
from pathlib import Path
from typing import override

from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import BaseInstalledAgent, with_prompt_template
from harbor.agents.installed.node_install import nvm_node_install_snippet
from harbor.agents.options import InstalledAgentOptions
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext
from harbor.models.trajectories import Trajectory
from pydantic import Field

PACKAGE = Path(__file__).resolve().parents[2]
ENTRY = "dist/cli/main.cjs"

# Nothing is added to the PATH, so the task's commands and tests find the image's own programs.
PREFIX = "/installed-agent/longrein"
LONGREIN = f"{PREFIX}/node {PREFIX}/node_modules/longrein/{ENTRY}"
HAS_NODE = (
    "command -v npm && node -e 'const [major, minor] = process.versions.node.split(`.`).map(Number);"
    " process.exit(major > 20 || (major === 20 && minor >= 19) ? 0 : 1)'"
)
WRAP_UP_SECONDS = 60

PROVIDERS = {"gemini": "google", "hosted_vllm": "vllm", "ollama_chat": "ollama"}
# Any other provider's key is PROVIDER_API_KEY.
KEYS = {
    "google": ["GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "GOOGLE_API_KEY"],
    "llama.cpp": ["LLAMA_API_KEY"],
}


class LongreinOptions(InstalledAgentOptions):
    flags: str = Field(default="", description="More flags for `longrein run`, quoted as in a shell.")


class Longrein(BaseInstalledAgent):
    capabilities = AgentCapabilities(atif=True)
    options_model = LongreinOptions
    options: LongreinOptions

    @staticmethod
    @override
    def name() -> str:
        return "longrein"

    @override
    def get_version_command(self) -> str:
        return f"{LONGREIN} --version"

    @override
    async def install(self, environment: BaseEnvironment) -> None:
        # The agent's user need not be root, and keeps its runs in `data`.
        await self.exec_as_root(environment, f"mkdir -p {PREFIX}/data && chmod 1777 {PREFIX}/data")
        await upload(environment, tarball(), f"{PREFIX}/longrein.tgz")

        steps = [
            f'ln -sf "$(node -p process.execPath)" {PREFIX}/node',
            f"npm install --prefix {PREFIX} --ignore-scripts --no-audit --no-fund {PREFIX}/longrein.tgz",
            self.get_version_command(),
        ]
        if (await environment.exec(HAS_NODE, user="root")).return_code != 0:
            await self.ensure_system_dependencies(environment, ("curl",))
            # With a home of its own, nvm leaves the image's profiles and default Node alone.
            steps = [f"export HOME={PREFIX}", "unset NVM_DIR XDG_CONFIG_HOME", nvm_node_install_snippet(), *steps]
        await self.exec_as_root(environment, " && ".join(steps))

    @override
    @with_prompt_template
    async def run(self, instruction: str, environment: BaseEnvironment, context: AgentContext) -> None:
        model, keys = self._model_and_keys()
        flags = ["--model", model, "--permission", "full", "--lessons", "0", *shlex.split(self.options.flags)]
        # A home for each step of a task, so that `last` is never an earlier step's run.
        home = f"{PREFIX}/data/{uuid.uuid4().hex}"
        env = {**keys, "LONGREIN_HOME": home}
        logs = self.environment_logs_dir
        await upload(environment, instruction.encode(), f"{home}.md")

        # A run that fails (1) or pauses (3) is an attempt like any other.
        run = (
            f"{LONGREIN} run - --json {shlex.join(flags)} <{home}.md >{logs}/longrein.jsonl 2>{logs}/longrein.log; "
            f"code=$?; tail -n 20 {logs}/longrein.log; case $code in 0|1|3) ;; *) exit $code;; esac"
        )
        export = f"{LONGREIN} export last --format atif >{home}.json && cp {home}.json {logs}/trajectory.json"
        try:
            await self.exec_as_agent(environment, run, env)
            await self.exec_as_agent(environment, export, env, timeout_sec=WRAP_UP_SECONDS)
        except asyncio.CancelledError:
            # Harbor's timeout only stops waiting: the run would go on while it is graded.
            with contextlib.suppress(Exception):
                stop = f"{LONGREIN} cancel last; {export}"
                await self.exec_as_agent(environment, stop, env, timeout_sec=WRAP_UP_SECONDS)
            raise

    @override
    def populate_context_post_run(self, context: AgentContext) -> None:
        try:
            trajectory = Trajectory.model_validate_json((self.logs_dir / "trajectory.json").read_bytes())
        except (OSError, ValueError) as error:
            self.logger.warning("Longrein's tokens and cost are unknown: %s", error)
            return
        context.metadata = trajectory.extra
        if totals := trajectory.final_metrics:
            context.n_input_tokens = totals.total_prompt_tokens
            context.n_cache_tokens = totals.total_cached_tokens
            context.n_output_tokens = totals.total_completion_tokens
            context.cost_usd = totals.total_cost_usd

    def _model_and_keys(self) -> tuple[str, dict[str, str]]:
        """Longrein's name for the model, and the keys of that provider alone."""
        provider, _, name = (self.model_name or "").partition("/")
        if not name:
            raise ValueError("Longrein needs a model. Pass --model PROVIDER/NAME.")
        provider = PROVIDERS.get(provider, provider)
        names = KEYS.get(provider, [f"{provider.upper().replace('-', '_')}_API_KEY"])
        return f"{provider}/{name}", {key: value for key in names if (value := self._get_env(key))}


@functools.cache
def tarball() -> bytes:
    """Packed once, so that all trials of a job get the same build. npm 10's `pack` would build it anew."""
    if not (PACKAGE / ENTRY).is_file():
        raise RuntimeError(f"Longrein is not built. Run `npm install` in {PACKAGE}.")
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1, dereference=True) as archive:
        for name in ("package.json", "dist"):
            archive.add(PACKAGE / name, f"package/{name}")
    return buffer.getvalue()


async def upload(environment: BaseEnvironment, content: bytes, target: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "upload")
        source.write_bytes(content)
        source.chmod(0o644)
        await environment.upload_file(source, target)
