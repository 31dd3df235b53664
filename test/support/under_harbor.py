"""Runs the adapter under Harbor's classes or their stand-ins, with a shell of this machine for the container. Installing is left out."""

import asyncio
import json
import os
import shutil
import sys
from pathlib import Path

if os.environ.get("HARBOR_STAND_IN"):
    import harbor_stand_in

    harbor_stand_in.install()

import longrein_agent
from harbor.environments.base import ExecResult
from harbor.models.agent.context import AgentContext


class Shell:
    async def upload_file(self, source, target):
        shutil.copy(source, target)

    async def exec(self, command, env=None, **_):
        pipe = asyncio.subprocess.PIPE
        variables = {"PATH": os.environ["PATH"], "HOME": os.environ["HOME"], **(env or {})}
        process = await asyncio.create_subprocess_exec("bash", "-c", command, env=variables, stdout=pipe, stderr=pipe)
        stdout, stderr = await process.communicate()
        return ExecResult(stdout=stdout.decode(), stderr=stderr.decode(), return_code=process.returncode)


base, instruction, flags = sys.argv[1:]
longrein_agent.PREFIX = base
longrein_agent.LONGREIN = f"node {longrein_agent.PACKAGE / longrein_agent.ENTRY}"
logs = Path(base, "logs")
logs.mkdir()
Path(base, "data").mkdir(exist_ok=True)

agent = longrein_agent.Longrein(logs, environment_logs_dir=logs, model_name="deepseek/deepseek-v4-pro", flags=flags)
context = AgentContext()
asyncio.run(agent.run(instruction, Shell(), context))
agent.populate_context_post_run(context)
print(json.dumps(context.model_dump()))
