// Declares the commands that set Longrein up on a machine, in an editor or in a shell.
import { Argument, type Command, Option } from 'commander';
import { COMPLETION_SCRIPTS, completeCommand } from '../actions/completion.ts';
import { withSettings } from '../flags.ts';
import { print } from '../output.ts';
import { commandFactory } from './shared.ts';

export function declareSetUpCommands(program: Command): void {
  const command = commandFactory(program);
  command('download [model]', 'fetch a local model and its runtime, without asking', 'download local').action(
    async (model = 'local') => (await import('../actions/download.ts')).downloadCommand(model),
  );

  withSettings(command('demo', 'fix a small buggy project in a temporary folder', 'demo --model ollama/qwen3'))
    .option('--json', 'print the events as JSON lines')
    .action(async (flags) => (await import('../actions/demo.ts')).demoCommand(flags));

  withSettings(
    command('doctor', 'check the set-up with one small request, and say how to fix it', 'doctor --model ollama/qwen3'),
  )
    .option('--json', 'print each finding as a JSON line')
    .option('--live', 'prove the model end to end with a short run, for a few cents')
    .addOption(
      new Option('--all', 'like --live, for the default model of each provider whose key is set')
        .implies({ live: true })
        .conflicts(['model', 'baseUrl']),
    )
    .action(async (flags) => {
      if (flags.live) await (await import('../actions/doctor-live.ts')).liveDoctorCommand(flags);
      else await (await import('../actions/doctor.ts')).doctorCommand(flags);
    });

  withSettings(
    command('acp', 'serve the Agent Client Protocol to an editor, on stdin and stdout', 'acp --permission ask'),
  )
    .option('--login', 'choose a model in the terminal, and store its key for editors')
    .action(async (flags) =>
      flags.login
        ? (await import('../actions/acp-login.ts')).acpLoginCommand(flags)
        : (await import('../actions/front-ends.ts')).acpCommand(flags),
    );

  command('completion', 'print the script that makes a shell complete these commands', 'completion bash >> ~/.bashrc')
    .addArgument(new Argument('<shell>').choices(Object.keys(COMPLETION_SCRIPTS)))
    .action((shell) => print(COMPLETION_SCRIPTS[shell] ?? ''));
  program.command('complete [words...]', { hidden: true }).action((words) => completeCommand(program, words));
}
