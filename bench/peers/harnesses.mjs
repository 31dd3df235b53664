// The other harnesses: their pinned versions, how they are installed, and how each is pointed at the scripted model.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { callOf, TASK } from '../contestants.mjs';
import { WINDOW_TOKENS } from '../model.mjs';

const PI = { name: '@earendil-works/pi-coding-agent', version: '1.10.0' };
const CODEX = { name: '@openai/codex', version: '0.177.3' };
const PI_NODE = { major: 22, minor: 19 };

export const PEERS_FOLDER = resolve(
  process.env.PEERS_FOLDER ?? join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'longrein-bench'),
);
export const PEER_NODE = process.env.PEER_NODE ?? process.execPath;

const folderOf = ({ name, version }) => join(PEERS_FOLDER, `${name.split('/')[1]}-${version}`);

export function findProblemWithNode() {
  const version = execFileSync(PEER_NODE, ['--version'], { encoding: 'utf8' }).trim();
  const [major, minor] = version.slice(1).split('.').map(Number);
  if (major > PI_NODE.major || (major === PI_NODE.major && minor >= PI_NODE.minor)) return undefined;
  return `pi needs Node ${PI_NODE.major}.${PI_NODE.minor} or later, and this is ${version}. Use a newer one, or set PEER_NODE to the path of one.`;
}

/** No code of theirs runs here, where there is a network. */
export function installPeers() {
  for (const peer of [PI, CODEX]) {
    const stamp = join(folderOf(peer), '.installed');
    if (existsSync(stamp)) continue;
    console.error(`Installing ${peer.name} ${peer.version} in ${folderOf(peer)}`);
    const flags = ['--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error', '--prefix', folderOf(peer)];
    execFileSync('npm', ['install', ...flags, `${peer.name}@${peer.version}`], { stdio: ['ignore', 2, 2] });
    writeFileSync(stamp, '');
  }
}

function writeInHome({ env }, path, content) {
  mkdirSync(dirname(join(env.HOME, path)), { recursive: true });
  writeFileSync(join(env.HOME, path), content);
}

const pi = {
  name: `pi ${PI.version}`,
  start(place, { url }) {
    const model = { id: 'm', contextWindow: WINDOW_TOKENS, maxTokens: 16_384 };
    const scripted = { api: 'openai-completions', baseUrl: url, apiKey: 'dummy', models: [model] };
    writeInHome(place, '.pi/agent/models.json', JSON.stringify({ providers: { scripted } }));
    const cli = join(folderOf(PI), 'node_modules', PI.name, 'dist/bundle/cli.js');
    return place.start([PEER_NODE, cli, '--provider', 'scripted', '--model', 'm', '--print', TASK], {
      PI_OFFLINE: '1',
    });
  },
  isSummary: (body) => !body.includes('"tools":[{'),
  bash: (command) => callOf('bash', { command }),
  read: (path, offset, limit) => callOf('read', { path, offset, limit }),
  edit: (path, before, after) =>
    callOf('edit', { path, edits: [{ oldText: before.join('\n'), newText: after.join('\n') }] }),
};

/** Whatever would wait for a server that cannot be reached is off, so that Codex is not timed on that. */
const codexConfig = (url) => `model = "m"
model_provider = "scripted"
model_context_window = ${WINDOW_TOKENS}
web_search = "disabled"
check_for_update_on_startup = false
[analytics]
enabled = false
[otel]
metrics_exporter = "none"
[features]
apps = false
plugins = false
remote_plugin = false
daemon_auto_start = false
daemon_updates = false
api_key_model_discovery = false
model_catalog_lookup = false
[model_providers.scripted]
name = "scripted"
base_url = "${url}"
wire_api = "responses"
`;

const codexCommand = (cmd) => callOf('exec_command', { cmd, login: false });

const codex = {
  name: `Codex ${CODEX.version}`,
  start(place, { url }) {
    writeInHome(place, '.codex/config.toml', codexConfig(url));
    // The program itself, without the launcher in Node that npm puts in front of it.
    const target = `${process.arch === 'x64' ? 'x86_64' : 'aarch64'}-unknown-linux-musl`;
    const program = join(
      folderOf(CODEX),
      `node_modules/${CODEX.name}-linux-${process.arch}/vendor/${target}/bin/codex`,
    );
    return place.start([program, 'exec', '--dangerously-bypass-approvals-and-sandbox', TASK]);
  },
  isSummary: (body) => body.includes('CONTEXT CHECKPOINT COMPACTION'),
  bash: codexCommand,
  read: (path, offset, limit) => codexCommand(`sed -n ${offset},${offset + limit - 1}p ${path}`),
  edit: (path, before, after) =>
    codexCommand(`sed -i '${before.map((line, index) => `s/${line}/${after[index]}/`).join(';')}' ${path}`),
};

export const PEERS = [pi, codex];
