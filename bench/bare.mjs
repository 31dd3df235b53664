// The floor for the figures: ask, run the command, ask again. No journal, no snapshots, no limits.
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';

async function ask(messages) {
  const sent = request(`${process.argv[2]}/chat/completions`, { method: 'POST' }).end(JSON.stringify({ messages }));
  const [response] = await once(sent, 'response');
  const [frame] = (await text(response)).split('\n');
  return { role: 'assistant', ...JSON.parse(frame.slice('data: '.length)).choices[0].delta };
}

const messages = [{ role: 'user', content: 'Do the job.' }];
for (let reply = await ask(messages); reply.tool_calls; reply = await ask(messages)) {
  const [{ id, function: bash }] = reply.tool_calls;
  const { stdout } = spawnSync('bash', ['-c', JSON.parse(bash.arguments).command], { stdio: ['ignore', 'pipe'] });
  messages.push(reply, { role: 'tool', tool_call_id: id, content: String(stdout) });
}
