// Keeps the mask of a secret from being written back in the secret's place. The masking itself is the journal's.
import { defineFeature, deny } from '../../core/feature.ts';
import { MASK } from '../../core/secrets.ts';

const REFUSAL =
  'Not run: "[masked secret: …]" stands for a value that is hidden from you, and would replace it or fail to match it. ' +
  'Leave that value as it is: edit only the text around it, or let a command read it from its file or variable.';

export const secrets = defineFeature({
  name: 'secrets',
  beforeTool: (_, { tool, readOnly, input }) =>
    !readOnly && tool.name !== 'memory_save' && MASK.test(JSON.stringify(input)) ? { verdict: deny(REFUSAL) } : {},
});
