// What the model and the user are told when a request fails.
import type { Failure, MalformedReply } from '../../core/model.ts';

const ADVICE: Record<MalformedReply, string> = {
  empty: 'Your last reply was empty. Go on with a tool call, or give your final answer.',
  'cut-off':
    'Your last reply was cut off, and nothing of it was run. Send less at a time: ' +
    'make fewer calls, and write a long file in parts.',
  malformed:
    'A call in your last reply could not be read, and nothing was run. Send it again, with valid JSON for arguments.',
  filtered:
    "The provider's filter stopped your last reply, and nothing of it was run. That happens when a reply recites a " +
    'well-known text, such as a licence. Copy such a text with a command, or use your own words.',
  markup: 'Do not write out results. Make your next call, or if the task is done, say so in a plain sentence.',
  'call-in-text':
    'Your last reply had a tool call in its text, and nothing was run. Make it a real tool call, or reply with ' +
    'nothing but {"name": "TOOL", "arguments": {…}}. If it was only an example, give your answer without it.',
};

export const brokenReplyAdvice = (flaw: MalformedReply): string => ADVICE[flaw];

/**
 * As a user message, this also ends the round of tool calls, within which a provider may require earlier reasoning that
 * the new model never gave.
 */
export const TAKING_OVER = 'You take over from another model. Go on with the task.';

const withFullStop = (text: string): string => text.replace(/[^.!?]$/, '$&.');

export function failureReason(failure: Exclude<Failure, { kind: 'overflow' }>, model: string): string {
  const detail = withFullStop(failure.message);
  switch (failure.kind) {
    case 'transient':
      return `${model} is not answering: ${detail} Resume when it is back, or with another --model.`;
    case 'broken-reply':
      return `${model} keeps sending broken replies: ${detail} Resume to try again, or with another --model.`;
    case 'out-of-credit':
      return `${model} is out of credit or quota: ${detail} Add credit and resume, or resume with another --model.`;
    case 'refused':
      return `${model} refused: ${detail} Resume with a message that rewords the task, or with another --model.`;
    case 'wrong-request':
      return `${model} rejected the request: ${detail} Check the key, --model and --base-url with "longrein doctor", and resume.`;
  }
}
