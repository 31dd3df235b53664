// A suite to evolve a profile on, and a model that proposes the candidates.
import { runs, says } from './endpoint.ts';
import { times } from './project.ts';
import { scripted, suiteOf } from './suites.ts';

export const suite = (heldOut = 6) =>
  suiteOf(
    ['seen', ...times(heldOut, (number) => `unseen-${number}`)],
    (name) => `split = "${name === 'seen' ? 'train' : 'held-out'}"`,
  );
export const advice = (text) => ({ why: `It needs to be told: ${text}`, changes: { prompts: { advice: text } } });
export const proposing = (proposals, solves) =>
  scripted((request) => {
    if (request.purpose === 'evolve') return says(`Here:\n\`\`\`json\n${JSON.stringify(proposals)}\n\`\`\``);
    return !request.step && solves(request) ? runs('touch done.txt') : undefined;
  });
export const evolve = (work, server, ...flags) =>
  work.cli('evolve', 'suite', '--repeats', '1', '--json', ...server.flags, ...flags);
