// The reply of the Gemini API. A whole reply has the same shape as one event.
import { isObject } from '../../util/json.ts';
import type { ReplyFormat } from './format.ts';

export const googleReplies: ReplyFormat = {
  toEvents: (reply) => [reply],

  createNormalizer() {
    let isComplete = false;
    let hasContent = false;
    return {
      normalize(event) {
        const { candidates, usageMetadata, promptFeedback } = event;
        const [candidate] = Array.isArray(candidates) ? candidates : [];
        if (isObject(candidate) && candidate.finishReason) isComplete = true;
        if (isObject(candidate) && candidate.content) hasContent = true;
        return candidates || usageMetadata || promptFeedback ? [event] : undefined;
      },
      state: () => (isComplete ? 'complete' : 'open'),
      closingEvents: (sawDone) =>
        sawDone && hasContent && !isComplete ? [{ candidates: [{ finishReason: 'STOP' }] }] : [],
    };
  },
};
