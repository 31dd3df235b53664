// The interactive mode: a conversation, its screen, and what the keys do.

import { isKeyRelease } from '@earendil-works/pi-tui';
import { createAppContext } from '../app.ts';
import { type Conversation, createConversation } from '../conversation/conversation.ts';
import type { RunHeader, RunReader } from '../core/journal.ts';
import type { RunState } from '../core/state.ts';
import { loadExtensions } from '../extensions/installed.ts';
import { isLocal } from '../models/local/files.ts';
import { endpointOf, modelFromKeys } from '../models/providers.ts';
import { questionOf } from '../runs/runs.ts';
import type { RunResult } from '../runs/tail.ts';
import type { AppContext, LaunchOptions, RunListener } from '../runtime/contracts.ts';
import { settingsSchema } from '../runtime/features.ts';
import type { RunSettings } from '../settings/settings.ts';
import { settingsAt } from '../settings/trust.ts';
import { messageOf, UsageError } from '../util/errors.ts';
import { didYouMean } from '../util/fields.ts';
import { slashCommandIn } from '../util/slash.ts';
import { normalizeKey, oneLine } from '../util/text.ts';
import { version } from '../util/version.ts';
import { approve } from './approve.ts';
import { block, safe, usersWords, words } from './blocks.ts';
import { COMMANDS, obey } from './commands.ts';
import { completionFor, keepHistory } from './input.ts';
import { press } from './keys.ts';
import { createScreen, type Screen } from './screen.ts';
import { chooseModel, provide } from './set-up.ts';
import { accent, bold, dim, red, yellow } from './style.ts';

export interface App {
  screen: Screen;
  conversation: Conversation;
  settings: RunSettings;
  skills: [string, { description: string }][];
  /** The step after which each turn began. */
  turns: number[];
  app(): AppContext;
  /** Returns what to say of it. Without a name it asks. */
  changeModel(name?: string): Promise<string | undefined>;
  switchTo(header: RunHeader | undefined): void;
  quit(): void;
}

export interface Start extends Pick<LaunchOptions, 'app' | 'settings' | 'trust'> {
  header?: RunHeader;
  isAttached: boolean;
}

/** Returns the run that it has left, if there is one. */
export async function interact({ header, isAttached, ...given }: Start): Promise<Readonly<RunState> | undefined> {
  const extensions = await loadExtensions(given.app, { trust: given.trust });
  const { settings } = await settingsAt(
    given.app,
    settingsSchema(given.app.builtins, extensions),
    given.settings,
    given.trust,
  );
  given.app.masker.learn(given.app.folder, []);
  const screen = createScreen();
  const { tui, editor, transcript, status } = screen;
  const complain = (error: unknown): void => screen.show(words(messageOf(error), red));
  let quit = (): void => {};
  const leaving = new Promise<void>((resolve) => {
    quit = resolve;
  });

  let isResumed = false;
  const listener: RunListener = (event, state, features) => {
    transcript.hear(event, state, features);
    if (!state.terms || state.id === header?.id) {
      Object.assign(status, { state, model: state.model, permission: state.settings.permission, thought: '' });
      const isSaid = event.type === 'message' && event.from === 'user';
      if (event.type === 'run.started' || (isSaid && isResumed)) ui.turns.push(state.steps);
      isResumed = event.type === 'run.resumed';
      if (isSaid) status.waiting.shift();
    }
    tui.requestRender();
  };
  const options: LaunchOptions & { listener: RunListener } = {
    ...given,
    listener,
    async confirm(question, signal) {
      const answer = await approve(screen, question, signal);
      if (!answer) ui.conversation.interrupt();
      signal.throwIfAborted();
      return answer;
    },
    onTextDelta(type, text) {
      status.thought = type === 'reasoning' ? (status.thought + text).slice(-200) : '';
      if (type === 'text') transcript.stream(text);
      tui.requestRender();
    },
  };
  const conversationOf = (run: RunHeader | undefined): Conversation =>
    createConversation(options, { header: run, isAttached, warn: (text) => screen.show(words(text, yellow)) });

  /** A run that has paused for an approval asks for it here. */
  async function attend(turn: Promise<RunResult>): Promise<void> {
    status.since = performance.now();
    let reader: Promise<RunReader> | undefined;
    const ticker = setInterval(async () => {
      const run = ui.conversation.header();
      reader ??= run && options.app.journal.open(run);
      await reader?.then(({ outputs }) => transcript.peek(outputs)).catch(() => {});
      tui.requestRender();
    }, 100);
    const { state } = await turn.finally(() => {
      clearInterval(ticker);
      reader?.then((each) => each.close()).catch(() => {});
      Object.assign(status, { since: undefined, thought: '' });
      tui.requestRender();
    });
    if (state.ending?.outcome === 'interrupted' && status.waiting.length) {
      await ui.conversation.withdraw();
      editor.setText([...status.waiting.splice(0), editor.getText()].join('\n').trim());
    }
    const question = state.ending?.cause === 'approval' && (await questionOf(options.app, state));
    const answer = question && (await approve(screen, question));
    if (!question || !answer) return;
    await ui.conversation.answer(question, answer);
    await attend(ui.conversation.say());
  }

  function choose(model: string, baseUrl: string | undefined): void {
    const chosen = Object.entries({ model, baseUrl: baseUrl ?? null });
    options.settings = [...given.settings, ...chosen.map(([name, value]) => ({ name, value, source: '/model' }))];
    status.model = model;
  }

  const ui: App = {
    screen,
    settings,
    quit,
    turns: [],
    conversation: conversationOf(undefined),
    skills: extensions.skills.map((skill) => [skill.name, skill]),
    app: () => options.app,

    async changeModel(name) {
      if (isAttached) return 'Leave, and resume the run with --model.';
      const { env } = options.app;
      const isAlike = name?.split('/')[0] === status.model.split('/')[0];
      const baseUrl = isAlike ? ((status.state?.settings ?? settings) as RunSettings).baseUrl : undefined;
      if (name && !isLocal(name)) endpointOf(name, baseUrl, env);
      else if (name && !(await provide(screen, options.app, name))) return undefined;
      const choice = name ? { model: name, baseUrl, env } : await chooseModel(screen, settings, options.app);
      if (!choice) return undefined;
      if (choice.env !== env) options.app = createAppContext({ ...options.app, env: choice.env });
      choose(choice.model, choice.baseUrl);
      return `The model is ${choice.model}${ui.conversation.isAtWork() ? ' from the next turn on' : ''}.`;
    },

    switchTo(run) {
      const { model, baseUrl } = (status.state?.settings ?? {}) as RunSettings;
      // A new conversation keeps the model of the one before, if it would have none.
      if (
        !run &&
        model &&
        !options.settings.some(({ name, value }) => name === 'model' && value) &&
        !usableModel(settings, options.app)
      )
        choose(model, baseUrl);
      transcript.clear();
      screen.show(
        block(() => [
          '',
          `${accent(bold('Longrein'))} ${dim(`${version}  ${safe((run ?? options.app).folder.replace(`${options.app.env.HOME}/`, '~/'))}`)}`,
        ]),
      );
      Object.assign(status, { state: undefined, waiting: [] });
      Object.assign(ui, { conversation: conversationOf(run), turns: [] });
      if (run) attend(ui.conversation.open()).catch(complain);
    },
  };

  const remember = keepHistory(editor, options.app);
  async function submit(text: string): Promise<void> {
    const { conversation } = ui;
    const slash = slashCommandIn(text);
    const command = COMMANDS.get(slash?.name.toLowerCase() ?? '');
    if (text) remember(text);
    if (command) {
      screen.show(usersWords(text));
      return obey(ui, command, slash?.rest ?? '');
    }
    const known = [...COMMANDS, ...ui.skills].flatMap(([name]) => [name, name.replace(/.*:/, '')]);
    if (
      slash &&
      !slash.name.startsWith('mcp__') &&
      !known.some((name) => normalizeKey(name) === normalizeKey(slash.name))
    ) {
      editor.setText(text);
      throw new UsageError(`There is no command /${slash.name}. ${didYouMean(slash.name, [...new Set(known)])}`);
    }
    if (conversation.isAtWork()) {
      if (text) status.waiting.push(text);
      return void (text && conversation.say(text).catch(() => {}));
    }
    // Enter alone goes on with a run that has stopped short.
    if (!text && (!status.state || status.state.ending?.outcome === 'done')) return;
    await attend(conversation.say(text || undefined)).catch((error) => {
      if (!editor.getText()) editor.setText(text);
      throw error;
    });
  }
  editor.onSubmit = (text) => void submit(text).catch(complain);
  const offered = [...COMMANDS, ...ui.skills].map(([name, { description }]) => ({
    name: safe(name),
    description: safe(oneLine(description, 80)),
  }));
  editor.setAutocompleteProvider(completionFor(offered, options.app.folder));
  tui.addInputListener((data) => ({ consume: !isKeyRelease(data) && press(data, ui) }));

  Object.assign(status, { model: usableModel(settings, options.app), permission: settings.permission });
  for (const signal of ['SIGTERM', 'SIGHUP', 'SIGINT']) process.on(signal, quit);
  tui.start();
  try {
    ui.switchTo(header);
    if (!header && !status.model) ui.changeModel().then(() => status.model || quit(), complain);
    await leaving;
    await ui.conversation.close();
  } finally {
    await tui.terminal.drainInput(200).catch(() => {});
    tui.stop();
  }
  return status.state;
}

/** Empty, if there is none or its key is missing. */
function usableModel({ model, baseUrl }: RunSettings, { env }: AppContext): string {
  try {
    return endpointOf(model ?? modelFromKeys(env).id, baseUrl, env).id;
  } catch {
    return '';
  }
}
