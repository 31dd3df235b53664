// The request that the model was sent at a step, as the server rebuilds it from the journal.
import type { JSX } from 'preact';
import type { Message } from '../src/core/model.ts';
import { oneLine, pluralize } from '../src/util/text.ts';
import { printable } from '../src/views/terminal.ts';
import { api } from './api.ts';
import { Collapsible, ErrorMessage, Text } from './components.tsx';
import { useLoader } from './hooks.ts';

function messageText(message: Message): string {
  if (message.role !== 'assistant') return message.text;
  const texts = message.parts.map((part) => (part.type === 'call' ? `${part.name} ${part.arguments}` : part.text));
  return texts.filter(Boolean).join('\n');
}

export function RequestView({ id, step }: { id: string; step: number }): JSX.Element {
  const { value, error } = useLoader(() => api.request(id, step), [step]);
  if (!value) return error ? <ErrorMessage text={error} /> : <p class="aside">Building the request again…</p>;
  const { system, tools, messages, model, isExact } = value;
  // The messages after the last reply are new to the model, so they start open.
  const lastReplyIndex = messages.findLastIndex(({ role }) => role === 'assistant');
  return (
    <>
      <ErrorMessage
        text={isExact ? undefined : 'This is not quite what was sent: another version of Longrein built that request.'}
      />
      <p class="aside">
        {printable(
          `To ${model}: ${pluralize(messages.length, 'message')}${isExact ? ', exactly as they were sent' : ''}.`,
        )}
      </p>
      <Collapsible title="The system prompt">
        <Text>{system}</Text>
      </Collapsible>
      <Collapsible title={pluralize(tools.length, 'tool')}>
        <Text>{JSON.stringify(tools, null, 2)}</Text>
      </Collapsible>
      {messages.map((message, index) => (
        <Collapsible
          key={index}
          open={index > lastReplyIndex}
          title={
            <>
              <b>{message.role}</b> {printable(oneLine(messageText(message), 120))}
            </>
          }
        >
          <Text>{messageText(message)}</Text>
        </Collapsible>
      ))}
    </>
  );
}
