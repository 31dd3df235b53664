// Runs the commands that a page shows, against a scripted model, and replaces what differs between machines.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { chat, endpoint, refuse, stream } from '../support/endpoint.ts';

const SHOWN_RUN_IDS = ['3f9a1c07be', '8d24e6b5a1', 'c57b90f2d3'];
const SHOWN_MODEL_PORT = ':8080';
const SHOWN_SITE_PORT = ':3000';

const CREATE_REPOSITORY = `git init -q && git config user.name Test && git config user.email test@example.com
  git add -A && git commit -qm "First commit"`;

/**
 * `replies` are the model's replies in order: a string is an answer, and `[tool, input]` is a call.
 * `site` has the JSON that a web server on loopback serves, by path.
 */
export async function openShellSession({ files = {}, replies = [], site = {}, cwd = undefined }) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'longrein-docs-')));
  onTestFinished(() => rm(home, { recursive: true, force: true, maxRetries: 10 }));
  const workspace = join(home, 'dates');
  const dataDirectory = join(home, '.local/share/longrein');

  /** Pairs of what the page shows and what it stands for in this session. */
  const aliases = [[SHOWN_SITE_PORT, `:${new URL((await endpoint([], site)).url).port}`]];
  const toReal = (shownText) => aliases.reduce((result, [shown, real]) => result.replaceAll(shown, real), shownText);
  const toShown = (realText) => aliases.reduce((result, [shown, real]) => result.replaceAll(real, shown), realText);

  const unusedReplies = [...replies];
  const model = await endpoint(({ body }) => {
    const reply = unusedReplies.shift();
    if (reply === undefined) return refuse(400, { error: { message: 'The script has no reply left.' } });
    return streamReply(JSON.parse(toReal(JSON.stringify(reply))), body.messages);
  });
  aliases.push([SHOWN_MODEL_PORT, `:${new URL(model.url).port}`]);

  writeFiles(workspace, files);
  writeFiles(home, {
    'bin/longrein': `#!/bin/sh\nexec '${process.execPath}' '${resolve('dist/cli/main.cjs')}' "$@"\n`,
    '.config/longrein/longrein.yaml': JSON.stringify({
      model: 'openai-compatible/scripted',
      baseUrl: model.url,
      contextWindow: 100_000,
      prices: { input: 3, output: 15 },
      lessons: 0,
    }),
  });
  shareCompiledCode(dataDirectory);
  mkdirSync(join(home, 'tmp'));
  const env = {
    PATH: `${home}/bin:${dirname(process.execPath)}:/usr/bin:/bin`,
    HOME: home,
    TMPDIR: join(home, 'tmp'),
    npm_config_update_notifier: 'false',
  };

  const unusedRunIds = [...SHOWN_RUN_IDS];
  function aliasNewRuns() {
    const runs = join(dataDirectory, 'runs');
    for (const id of existsSync(runs) ? readdirSync(runs) : []) {
      if (!aliases.some(([, real]) => real === id)) aliases.push([unusedRunIds.shift(), id]);
    }
  }

  let exitCode = 0;
  async function run(command) {
    // Each command has a shell of its own, so `$?` is carried over by hand.
    const script = `exec 2>&1; (exit ${exitCode}); ${toReal(command)}`;
    const child = spawn('bash', ['-c', script], { cwd: cwd ?? workspace, env, stdio: ['ignore', 'pipe', 'ignore'] });
    const [output, [code]] = await Promise.all([text(child.stdout), once(child, 'close')]);
    exitCode = code;
    aliasNewRuns();
    return normalize(toShown(output).replaceAll(home, '~'));
  }

  if (!cwd) await run(CREATE_REPOSITORY);
  return { run, unusedReplies };
}

/** The token counts depend only on the number of replies so far, since a real prompt has this machine's paths in it. */
function streamReply(reply, messages) {
  const step = messages.filter(({ role }) => role === 'assistant').length;
  const input = 2000 + 1000 * step;
  const usage = { prompt_tokens: input, prompt_tokens_details: { cached_tokens: step === 0 ? 0 : input - 1000 } };
  const content = typeof reply === 'string' ? { text: reply } : { call: reply, id: `call_${step}` };
  return stream(chat({ ...content, usage }));
}

function writeFiles(directory, files) {
  mkdirSync(directory, { recursive: true });
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), content, { mode: content.startsWith('#!') ? 0o755 : 0o644 });
  }
}

/** Without this, the CLI would compile itself again for each page. */
function shareCompiledCode(dataDirectory) {
  const compiled = resolve('.cache/compiled');
  for (const directory of [dataDirectory, compiled]) mkdirSync(directory, { recursive: true, mode: 0o700 });
  symlinkSync(compiled, join(dataDirectory, 'compiled'));
}

const DURATION = String.raw`(?:\d+m)?\d+(?:\.\d)?s`;

function normalize(output) {
  // A child run's id ends in an event's number, which can depend on timing.
  let children = 0;
  return output
    .replace(/(?<=\([\da-f]{10}-)\d+(?=\))|(?<=run [\da-f]{10}-)\d+/g, () => String(10 * ++children))
    .replace(/(?<=Approved by )\S+(?=\.$)/gm, 'user')
    .replace(new RegExp(` +${DURATION}  ctx `, 'g'), '    1.0s  ctx ')
    .replace(new RegExp(`(?<= in )${DURATION}`, 'g'), '1.0s')
    .replace(/\b\d{4}-\d\d-\d\d(?=[ T]\d\d:| {2}|$)/gm, '2026-03-31')
    .replace(/^(ok +node +).*/m, '$1v20.19.0')
    .replace(/^(ok +(bash|mkfifo|git) +).*/gm, '$1/usr/bin/$2')
    .replace(/^(ok +ripgrep +ripgrep).*/m, '$1')
    .replace(/ +$/gm, '');
}
