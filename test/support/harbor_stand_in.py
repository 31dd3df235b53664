"""The few names of Harbor that the adapter uses, for a Python that lacks Harbor. It does not validate a trajectory, as Harbor does."""

import json
import logging
import os
import sys
import typing
from types import SimpleNamespace


class BaseInstalledAgent:
    def __init__(self, logs_dir, environment_logs_dir, model_name, **options):
        self.logs_dir = logs_dir
        self.environment_logs_dir = environment_logs_dir
        self.model_name = model_name
        self.options = SimpleNamespace(**options)
        self.logger = logging.getLogger()

    def _get_env(self, name):
        return os.environ.get(name)

    async def exec_as_agent(self, environment, command, env, **_):
        result = await environment.exec(command, env=env)
        if result.return_code != 0:
            raise RuntimeError(result.stdout + result.stderr)


class AgentContext:
    def model_dump(self):
        return vars(self)


class Trajectory:
    @staticmethod
    def model_validate_json(text):
        data = json.loads(text)
        totals = {"total_cost_usd": None, **data["final_metrics"]}
        return SimpleNamespace(extra=data["extra"], final_metrics=SimpleNamespace(**totals))


def unchanged(function):
    return function


MODULES = {
    "harbor.agents.capabilities": {"AgentCapabilities": SimpleNamespace},
    "harbor.agents.installed.base": {"BaseInstalledAgent": BaseInstalledAgent, "with_prompt_template": unchanged},
    "harbor.agents.installed.node_install": {"nvm_node_install_snippet": None},
    "harbor.agents.options": {"InstalledAgentOptions": object},
    "harbor.environments.base": {"BaseEnvironment": object, "ExecResult": SimpleNamespace},
    "harbor.models.agent.context": {"AgentContext": AgentContext},
    "harbor.models.trajectories": {"Trajectory": Trajectory},
    "pydantic": {"Field": SimpleNamespace},
}


def install():
    sys.modules.update({name: SimpleNamespace(**names) for name, names in MODULES.items()})
    # Harbor needs Python 3.12, which has this.
    typing.override = unchanged
