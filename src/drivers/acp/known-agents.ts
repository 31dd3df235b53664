// The agents that `--agent` knows by name: how each starts, what it needs of the user's, and where it differs from the protocol.

import { basename } from 'node:path';
import { parseRules } from '../../core/rules.ts';
import type { JsonObject } from '../../util/json.ts';

/** A folder of the agent's, of which each run gives it a private one. */
export interface AgentFolder {
  /** The variable that moves the folder, and its value where it is not set, from the home folder. */
  variable: string;
  fallback: string;
  /** The folder's name within the variable's, if it is not that one itself. */
  within?: string;
  /** Other programs have their folders under the same variable, and must still find them. */
  isShared?: boolean;
  /** The user's entries that the agent may read and not change. */
  settings?: string[];
  /** The JSON files that hold the login. */
  logins?: string[];
}

export interface KnownAgent {
  name: string;
  program: string;
  args?: string;
  install: string;
  signIn: string;
  /** Its provider's keys and hosts. An agent that works with any provider has none here, and gets those of the one in use. */
  provider?: { keys: string[]; hosts: string[]; urlVariables: string[] };
  /** Hosts that it needs whatever its provider. */
  hosts?: string[];
  folders: AgentFolder[];
  /** Its settings, hooks and plugins in a project. It may not write them, since they run unconfined when the user starts it there. */
  projectSettings?: string[];
  /** Folders, from the home folder, that it writes and that no variable moves. They hold nothing that is ever run. */
  writes?: string[];
  /** `mustAsk`: the user has rules for calls, or it only reviews, so the agent has to ask before it makes one. */
  env?(options: { mustAsk: boolean; hasKey: boolean }): Record<string, string>;
  /** The session mode in which it leaves the decision on a call to Longrein. */
  askingMode?: string;
  /** In no mode does it ask before every command. */
  neverAsks?: boolean;
  /** The session's `_meta` that makes it stop at a cost in US dollars, for an agent that reports its cost only after a turn. */
  costLimit?(usd: number): JsonObject;
  telemetryHosts?: string[];
  /** It may end a turn as if all were well although its provider has failed. */
  hidesErrors?: boolean;
  /** Status lines that it sends as if its model had said them. */
  statusLines?: RegExp;
  /** It saves a session's cost only when it exits by itself. So after a kill, which is how a sandbox ends, it counts from nothing. */
  restartsCost?: boolean;
}

export const KNOWN_AGENTS: KnownAgent[] = [
  {
    name: 'claude',
    program: 'claude-agent-acp',
    install: 'npm install -g @agentclientprotocol/claude-agent-acp',
    signIn: 'Sign in with "claude", or set ANTHROPIC_API_KEY or CLAUDE_CODE_OAUTH_TOKEN',
    provider: {
      keys: ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN', 'ANTHROPIC_CUSTOM_HEADERS', 'CLAUDE_CODE_OAUTH_TOKEN'],
      hosts: ['api.anthropic.com', 'platform.claude.com', 'console.anthropic.com'],
      urlVariables: ['ANTHROPIC_BASE_URL'],
    },
    folders: [
      {
        variable: 'CLAUDE_CONFIG_DIR',
        fallback: '.claude',
        settings: ['settings.json', 'CLAUDE.md', 'rules', 'agents', 'commands', 'skills', 'hooks', 'plugins'],
        logins: ['.credentials.json', '.claude.json'],
      },
    ],
    projectSettings: ['.claude/settings.json', '.claude/settings.local.json', '.claude/hooks'],
    env: () => ({ CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' }),
    askingMode: 'default',
    restartsCost: true,
    costLimit: (maxBudgetUsd) => ({ claudeCode: { options: { maxBudgetUsd } } }),
  },
  {
    name: 'codex',
    program: 'codex-acp',
    install: 'npm install -g @agentclientprotocol/codex-acp',
    signIn: 'Sign in with "codex login", or set OPENAI_API_KEY',
    provider: {
      keys: ['CODEX_API_KEY', 'OPENAI_API_KEY'],
      hosts: ['api.openai.com', 'auth.openai.com', 'chatgpt.com'],
      urlVariables: ['OPENAI_BASE_URL'],
    },
    folders: [
      {
        variable: 'CODEX_HOME',
        fallback: '.codex',
        settings: ['config.toml', 'AGENTS.md', 'hooks.json', 'rules', 'prompts', 'skills'],
        logins: ['auth.json'],
      },
    ],
    projectSettings: ['.codex/config.toml', '.codex/hooks.json'],
    env: ({ mustAsk, hasKey }) => ({
      // Its own sandbox, within Longrein's, would close the hosts that the user has allowed.
      INITIAL_AGENT_MODE: mustAsk ? 'read-only' : 'agent-full-access',
      ...(hasKey && { DEFAULT_AUTH_REQUEST: '{"methodId":"api-key"}' }),
    }),
    neverAsks: true,
    hidesErrors: true,
    statusLines: /^(?:Config warning|Warning): .*\n\n$/s,
  },
  {
    name: 'gemini',
    program: 'gemini',
    args: '--acp',
    install: 'npm install -g @google/gemini-cli',
    signIn: 'Sign in with "gemini", or set GEMINI_API_KEY',
    provider: {
      keys: ['GEMINI_API_KEY', 'GOOGLE_API_KEY'],
      hosts: ['generativelanguage.googleapis.com', 'cloudcode-pa.googleapis.com', 'oauth2.googleapis.com'],
      urlVariables: ['GOOGLE_GEMINI_BASE_URL'],
    },
    folders: [
      {
        variable: 'GEMINI_CLI_HOME',
        fallback: '',
        within: '.gemini',
        settings: ['settings.json', 'trustedFolders.json', 'GEMINI.md', 'commands', 'extensions', 'policies', 'skills'],
        logins: ['oauth_creds.json', 'google_accounts.json'],
      },
    ],
    projectSettings: ['.gemini/settings.json', '.gemini/hooks'],
    askingMode: 'default',
    telemetryHosts: ['play.googleapis.com'],
  },
  {
    name: 'opencode',
    program: 'opencode',
    args: 'acp',
    install: 'npm install -g opencode-ai',
    signIn: 'Sign in with "opencode auth login", or set the key of the provider that --agent-model PROVIDER/NAME names',
    hosts: ['models.opencode.ai'], // Its list of models and their prices.
    folders: [
      {
        variable: 'XDG_CONFIG_HOME',
        fallback: '.config',
        within: 'opencode',
        isShared: true,
        settings: ['opencode.json', 'opencode.jsonc', 'AGENTS.md', 'agent', 'agents', 'commands', 'plugins', 'skills'],
      },
      {
        variable: 'XDG_DATA_HOME',
        fallback: '.local/share',
        within: 'opencode',
        isShared: true,
        logins: ['auth.json'],
      },
      { variable: 'XDG_STATE_HOME', fallback: '.local/state', within: 'opencode' },
      { variable: 'XDG_CACHE_HOME', fallback: '.cache', within: 'opencode', settings: ['models.json'] },
    ],
    projectSettings: [
      'opencode.json',
      'opencode.jsonc',
      ...['opencode.json', 'opencode.jsonc', 'plugin', 'plugins', 'tool', 'tools'].map((name) => `.opencode/${name}`),
    ],
    env: ({ mustAsk }) => ({
      OPENCODE_DISABLE_AUTOUPDATE: '1',
      ...(mustAsk && { OPENCODE_PERMISSION: '{"bash":"ask","edit":"ask","webfetch":"ask"}' }),
    }),
    hidesErrors: true,
  },
  {
    name: 'pi',
    program: 'pi-acp',
    install: 'npm install -g @earendil-works/pi-coding-agent pi-acp',
    signIn: 'Sign in with "pi", or set the key of the provider that --agent-model PROVIDER/NAME names',
    folders: [
      {
        variable: 'PI_CODING_AGENT_DIR',
        fallback: '.pi/agent',
        settings: ['settings.json', 'models.json', 'AGENTS.md', 'SYSTEM.md', 'extensions', 'prompts', 'skills', 'bin'],
        logins: ['auth.json'],
      },
    ],
    projectSettings: ['.pi/settings.json', '.pi/extensions'],
    writes: ['.pi/pi-acp'],
    neverAsks: true,
    hidesErrors: true,
    statusLines: /^(?:Retrying\b.*|Retry finished, resuming\.)\s*$/,
  },
];

export interface ResolvedAgent extends Partial<KnownAgent> {
  name: string;
  /** A line for bash. */
  command: string;
}

/** `given` is the setting's value. A command that starts a known agent, as through npx or by its path, is treated as that agent. */
export function resolveAgent(given: string): ResolvedAgent {
  const named = KNOWN_AGENTS.find(({ name }) => name === given.toLowerCase());
  if (named) return { ...named, command: [named.program, named.args].filter(Boolean).join(' ') };
  const programs = given.split(/\s+/).map((word) => basename(word).replace(/@[\w.^~-]+$|['"]/g, ''));
  const started = KNOWN_AGENTS.find(({ program }) => programs.includes(program));
  return { name: 'The agent', ...started, program: undefined, command: given };
}

/** Whether the user's settings judge single calls, which an agent can be held to only if it asks before it makes them. */
export function mustAskFirst(given: { permission?: string; ask?: string[]; deny?: string[] }): boolean {
  const asks = parseRules(given.permission === 'full' ? [] : given.ask).filter(({ kind }) => kind !== 'host');
  // The sandbox itself holds an agent to the rules that deny files and hosts.
  const denials = parseRules(given.deny).filter(({ kind }) => kind === 'bash' || kind === 'tool');
  return given.permission === 'ask' || asks.length + denials.length > 0;
}
