// The interactive mode: connects a conversation to the screen, the keys and the slash commands.

import { type Component, isKeyRelease } from '@earendil-works/pi-tui';
import { createAppContext } from '../app.ts';
import { type Conversation, createConversation } from '../conversation/conversation.ts';
import type { RunHeader, RunReader } from '../core/journal.ts';
import type { RunState } from '../core/state.ts';
import { AGENT_AS_MODEL, agentOf } from '../drivers/acp/contract.ts';
import { loadExtensions } from '../extensions/installed.ts';
import { haveSameProvider, resolveEndpoint } from '../models/endpoint.ts';
import { isLocalModel } from '../models/local/download.ts';
import { findPendingApproval } from '../runs/runs.ts';
import type { RunResult } from '../runs/tail.ts';
import type { AppContext, LaunchOptions, RunListener } from '../runtime/contracts.ts';
import { settingsSchema } from '../runtime/features.ts';
import { defaultModelId } from '../runtime/models.ts';
import type { RunSettings } from '../settings/settings.ts';
import { loadSettings } from '../settings/trust.ts';
import { messageOf, UsageError } from '../util/errors.ts';
import { didYouMean } from '../util/fields.ts';
import { parseSlashCommand } from '../util/slash-command.ts';
import { normalizeKey, oneLine } from '../util/text.ts';
import { version } from '../util/version.ts';
import { askForApproval } from './approve.ts';
import { askAboutHost } from './approve-host.ts';
import { cachedBlock, sanitize, textBlock, userMessageBlock } from './blocks.ts';
import { chooseModel, ensureLocalModel } from './choose-model.ts';
import { COMMANDS, runSlashCommand } from './commands.ts';
import type { TerminalUi } from './contract.ts';
import { createAutocomplete, loadInputHistory } from './input.ts';
import { handleKey } from './keys.ts';
import { createScreen } from './screen.ts';
import { accent, bold, dim, red, yellow } from './style.ts';
import { parseUserCommand, runUserCommand } from './user-command.ts';

const REFRESH_MS = 100;
const MAX_REASONING_CHARS = 200;

export interface InteractiveOptions extends Pick<LaunchOptions, 'app' | 'settings' | 'images' | 'trust'> {
  header?: RunHeader;
  /** The run is driven by another process, and outlives this one. */
  isAttached: boolean;
}

/** Runs until the user quits. Returns the state of the run that was on the screen, if there was one. */
export async function runInteractive({
  header,
  isAttached,
  ...given
}: InteractiveOptions): Promise<Readonly<RunState> | undefined> {
  const extensions = await loadExtensions(given.app, { trust: given.trust });
  const { settings } = await loadSettings(
    given.app,
    settingsSchema(given.app.builtins, extensions),
    given.settings,
    given.trust,
  );
  given.app.masker.learn(given.app.folder, []);
  const screen = createScreen();
  const { tui, editor, transcript, status } = screen;
  const showError = (error: unknown): void => screen.show(textBlock(messageOf(error), red));
  let quit = (): void => {};
  const quitRequested = new Promise<void>((resolve) => {
    quit = resolve;
  });

  let wasJustResumed = false;
  const listener: RunListener = (event, state, features) => {
    transcript.onEvent(event, state, features);
    if (!state.terms || state.id === header?.id) {
      Object.assign(status, { state, model: state.model, permission: state.settings.permission });
      status.reasoning = '';
      const isUserMessage = event.type === 'message' && event.from === 'user';
      if (event.type === 'run.started' || (isUserMessage && wasJustResumed)) ui.turnStarts.push(state.steps);
      // The pictures of the command line go with the first message only.
      if ('images' in event && (isUserMessage || event.type === 'run.started')) options.images = undefined;
      wasJustResumed = event.type === 'run.resumed';
      if (isUserMessage) status.queuedMessages.shift();
    }
    tui.requestRender();
  };
  const options: LaunchOptions & { listener: RunListener } = {
    ...given,
    listener,
    async confirm(question, signal) {
      const answer = await (question.host ? askAboutHost : askForApproval)(screen, question, signal);
      signal.throwIfAborted();
      if (!answer) ui.conversation.interrupt();
      signal.throwIfAborted();
      return answer;
    },
    onTextDelta(type, text) {
      status.reasoning = type === 'reasoning' ? (status.reasoning + text).slice(-MAX_REASONING_CHARS) : '';
      if (type === 'text') transcript.stream(text);
      tui.requestRender();
    },
  };
  const conversationFor = (run: RunHeader | undefined): Conversation =>
    createConversation(options, { header: run, isAttached, warn: (text) => screen.show(textBlock(text, yellow)) });

  /** Shows a turn's progress until it ends. If the run has paused for an approval, asks the user and continues. */
  async function watchTurn(turn: Promise<RunResult>): Promise<void> {
    status.turnStartedAt = performance.now();
    let reader: Promise<RunReader> | undefined;
    const ticker = setInterval(async () => {
      const run = ui.conversation.header();
      if (run) reader ??= options.app.journal.open(run);
      await reader?.then(({ outputs }) => transcript.showLiveOutput(outputs)).catch(() => {});
      tui.requestRender();
    }, REFRESH_MS);
    const { state } = await turn.finally(() => {
      clearInterval(ticker);
      reader?.then((opened) => opened.close()).catch(() => {});
      status.turnStartedAt = undefined;
      status.reasoning = '';
      tui.requestRender();
    });
    // Messages that never reached the model go back into the editor.
    if (state.ending?.outcome === 'interrupted' && status.queuedMessages.length) {
      await ui.conversation.withdraw();
      editor.setText([...status.queuedMessages.splice(0), editor.getExpandedText()].join('\n').trim());
    }
    if (state.ending?.cause !== 'approval') return;
    const question = await findPendingApproval(options.app, state);
    if (!question) return;
    const answer = await askForApproval(screen, question);
    if (!answer) return;
    await ui.conversation.answer(question, answer);
    await watchTurn(ui.conversation.say());
  }

  function setModel(model: string, baseUrl: string | undefined): void {
    ui.changeSetting({ name: 'model', value: model, source: '/model' });
    ui.changeSetting({ name: 'baseUrl', value: baseUrl ?? null, source: '/model' });
    status.model = model;
  }

  const ui: TerminalUi = {
    screen,
    settings,
    quit,
    send,
    turnStarts: [],
    attachments: [],
    conversation: conversationFor(undefined),
    skills: extensions.skills.map((skill) => [skill.name, skill]),
    app: () => options.app,
    isAttached,
    changedSettings: () => options.settings.slice(given.settings.length),
    changeSetting(setting) {
      options.settings = [...options.settings, setting];
    },

    async changeModel(name) {
      if (isAttached) return 'Leave, and resume the run with --model.';
      const { env } = options.app;
      const isSameProvider = haveSameProvider(name, status.model);
      const baseUrl = isSameProvider ? ((status.state?.settings ?? settings) as RunSettings).baseUrl : undefined;
      if (name && !isLocalModel(name)) resolveEndpoint(name, baseUrl, env);
      else if (name && !(await ensureLocalModel(screen, options.app, name))) return undefined;
      const choice = name ? { model: name, baseUrl, env } : await chooseModel(screen, settings, options.app);
      if (!choice) return undefined;
      if (choice.env !== env) options.app = createAppContext({ ...options.app, env: choice.env });
      setModel(choice.model, choice.baseUrl);
      return `The model is ${choice.model}${ui.conversation.isBusy() ? ' from the next turn on' : ''}.`;
    },

    switchTo(run) {
      const { model, baseUrl } = (status.state?.settings ?? {}) as RunSettings;
      // A new conversation keeps the previous one's model if it would otherwise have none.
      if (!run && model) {
        const hasChosenModel = options.settings.some(({ name, value }) => name === 'model' && value);
        if (!hasChosenModel && !usableModel(settings, options.app)) setModel(model, baseUrl);
      }
      transcript.clear();
      screen.show(banner(run?.folder ?? options.app.folder, options.app));
      status.state = undefined;
      status.queuedMessages = [];
      ui.conversation = conversationFor(run);
      ui.turnStarts = [];
      ui.attachments = [];
      if (run) watchTurn(ui.conversation.open()).catch(showError);
    },
  };

  const addToHistory = loadInputHistory(editor, options.app);
  const isSkill = (name: string): boolean =>
    ui.skills.some(([skill]) => skill.replace(/.*:/, '').toLowerCase() === name);
  const commands = new Map([...COMMANDS].filter(([name, { yieldsToSkill }]) => !(yieldsToSkill && isSkill(name))));
  let refusedText: string | undefined;
  async function submit(text: string, beginsWithPaste: boolean): Promise<void> {
    // Pasted lines are a message, even if the first one reads like a command.
    const slash = beginsWithPaste && text.includes('\n') ? undefined : parseSlashCommand(text);
    const command = commands.get(slash?.name.toLowerCase() ?? '');
    if (text) addToHistory(text);
    const shellCommand = parseUserCommand(text, beginsWithPaste);
    if (shellCommand) return runOwnCommand(shellCommand, text);
    if (command) {
      screen.show(userMessageBlock(text));
      return runSlashCommand(ui, command, slash?.rest ?? '');
    }
    const known = [...COMMANDS, ...ui.skills].flatMap(([name]) => [name, name.replace(/.*:/, '')]);
    const mayBeTypo = !(beginsWithPaste && slash?.rest) && text !== refusedText;
    if (slash && mayBeTypo && !isKnownCommand(slash.name, known)) {
      refusedText = text;
      editor.setText(text);
      const suggestion = didYouMean(slash.name, [...new Set(known)]);
      throw new UsageError(`There is no command /${slash.name}. ${suggestion}\nEnter again sends it as a message.`);
    }
    await send(text);
  }

  /** Puts the text back into the editor, and throws. */
  function refuseForNow(text: string, reason: string): never {
    editor.setText(text);
    throw new UsageError(`${reason} Wait for it to end, or interrupt it with Esc.`);
  }

  async function runOwnCommand(command: string, typed: string): Promise<void> {
    if (ui.userCommand) refuseForNow(typed, 'Your last command is still running.');
    if (ui.conversation.isBusy()) refuseForNow(typed, "What a command changed now would count as the turn's work.");
    screen.show(userMessageBlock(typed));
    const { app } = options;
    const folder = ui.conversation.header()?.folder ?? app.folder;
    ui.userCommand = new AbortController();
    try {
      ui.attachments.push(await runUserCommand(command, { app, folder, screen, signal: ui.userCommand.signal }));
    } finally {
      ui.userCommand = undefined;
    }
  }

  async function send(text: string): Promise<void> {
    const { conversation } = ui;
    if (ui.userCommand) refuseForNow(text, 'Your command is still running.');
    const attachments = text ? ui.attachments.splice(0) : [];
    if (conversation.isBusy()) {
      if (text) {
        status.queuedMessages.push(text);
        // This settles with the current turn, whose errors are already shown.
        conversation.say(text, attachments).catch(() => {});
      }
      return;
    }
    // Enter with no text resumes a run that stopped before it was done.
    if (!text && (!status.state || status.state.ending?.outcome === 'done')) return;
    await watchTurn(conversation.say(text || undefined, attachments)).catch((error) => {
      ui.attachments.unshift(...attachments);
      if (!editor.getText()) editor.setText(text);
      throw error;
    });
  }
  editor.onMessage = (text, { beginsWithPaste }) => {
    submit(text, beginsWithPaste).catch(showError);
  };
  const completions = [...commands, ...ui.skills].map(([name, { description }]) => ({
    name: sanitize(name),
    description: sanitize(oneLine(description, 80)),
  }));
  editor.setAutocompleteProvider(createAutocomplete(completions, options.app.folder));
  tui.addInputListener((data) => ({ consume: !isKeyRelease(data) && handleKey(data, ui) }));

  Object.assign(status, { model: usableModel(settings, options.app), permission: settings.permission });
  for (const signal of ['SIGTERM', 'SIGHUP', 'SIGINT']) process.on(signal, quit);
  tui.start();
  try {
    ui.switchTo(header);
    if (!header && !status.model) {
      ui.changeModel().then(() => {
        if (!status.model) quit();
      }, showError);
    }
    await quitRequested;
    ui.userCommand?.abort();
    await ui.conversation.close();
  } finally {
    await tui.terminal.drainInput(200).catch(() => {});
    tui.stop();
  }
  return status.state;
}

/** MCP prompts (`mcp__…`) count as known, since only the run has a list of them. */
function isKnownCommand(name: string, known: string[]): boolean {
  return name.startsWith('mcp__') || known.some((other) => normalizeKey(other) === normalizeKey(name));
}

function banner(folder: string, { env }: AppContext): Component {
  const shortFolder = sanitize(folder.replace(`${env.HOME}/`, '~/'));
  return cachedBlock(() => ['', `${accent(bold('Longrein'))} ${dim(`${version}  ${shortFolder}`)}`]);
}

/** The id of the configured model, or '' if there is none or its API key is missing. */
function usableModel({ model, baseUrl, agent }: RunSettings, { env }: AppContext): string {
  try {
    const id = model ?? defaultModelId(env, agentOf({ agent }));
    return id === AGENT_AS_MODEL ? id : resolveEndpoint(id, baseUrl, env).id;
  } catch {
    return '';
  }
}
