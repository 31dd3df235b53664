// Runs a child's set-up command at its start, and again before its check, so that no server answers with old code.
import { checkTimeOf } from '../../core/check.ts';
import { message } from '../../core/events.ts';
import { type Context, defineFeature, type Feature } from '../../core/feature.ts';
import type { Ran } from '../../core/host.ts';
import { describeEnd } from '../../core/workspace.ts';

const SHOWN_BYTES = 3000;

export function setup(): Feature {
  let last: Ran | undefined;

  async function run(command: string, { host, run }: Context): Promise<string> {
    await last?.stop();
    last = await host.run(command, { timeoutMs: checkTimeOf(run), lingers: true });
    const output = host.outputs.excerpt(last.ref, { limit: SHOWN_BYTES });
    return `The harness has run ${command}: ${describeEnd(last.end)}.${output && `\n${output}`}`;
  }

  return defineFeature({
    name: 'setup',

    async onStart(context) {
      const command = context.run.terms?.setup;
      if (!command || context.run.answer !== undefined) return {};
      const again =
        'A server that it started is running, with the code of now: restart it to try your changes. The harness does so for its checks.';
      return {
        events: [
          message('setup', `${await run(command, context)}${context.run.terms?.isBuilding ? `\n${again}` : ''}`),
        ],
      };
    },

    async beforeEnd(context) {
      const { terms, settings, answer } = context.run;
      // If it fails, so will the check or whatever the parent does next.
      if (terms?.setup && settings.verify && answer !== undefined) await run(terms.setup, context);
    },
  });
}
