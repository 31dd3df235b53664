// What the model and the user are told about a stall.
import { clip } from '../../util/text.ts';
import type { StallSign } from './signs.ts';

export const SIGN_DESCRIPTIONS: Record<StallSign, string> = {
  circling: 'the same calls keep giving the same results',
  repeating: 'the same calls have been made dozens of times',
  failing: 'every call of many steps in a row has failed',
  undoing: 'its edits keep undoing each other',
  idling: 'many steps have changed nothing and shown nothing new',
};

export function warning(sign: StallSign, task: string, tried: string[], hasBlockedTool: boolean): string {
  const wayOut = hasBlockedTool ? ' If there is none, call blocked with the reason.' : '';
  return `This is getting nowhere: ${SIGN_DESCRIPTIONS[sign].replace('its', 'your')}.
The goal: ${clip(task, 600)}
What you have tried:
${tried.map((each) => `- ${each}`).join('\n')}
Say which assumption may be wrong, and take a different approach.${wayOut} If this goes on, the run ends as stuck.`;
}

export const noChange = (steps: number): string =>
  `No file has changed for ${steps} steps, and the task has a check to pass. If you know enough, act now; if not, say what you are still looking for.`;

export const stuck = (sign: StallSign): string =>
  `The model is stuck: ${SIGN_DESCRIPTIONS[sign]}, also after a warning. Resume with a message that shows it the way, or with another --model.`;
