import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { createServer as createTlsServer } from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { runs, says } from '../../../test/support/endpoint.ts';
import { COMMIT } from '../../../test/support/jobs.ts';
import { project } from '../../../test/support/project.ts';
import { scripted } from '../../../test/support/suites.ts';
import { eventually, onCluster, useServers } from './support.ts';

const servers = useServers();

async function listening(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return server.address().port;
}

test('a run is listed, approved, steered, cancelled, resumed, inspected and removed from home', async () => {
  const work = onCluster(servers, {}, { permission: 'ask' });
  const server = await scripted(({ step, text }) =>
    step
      ? says(text.includes('Be brief') ? 'Brief.' : 'Long.')
      : runs(`echo made > file; seq 9999; touch ${work.base}/busy; sleep 100`),
  );
  await work.run(['A local run.']);
  await work.worker();
  const flags = ['--mount', `${work.base}:rw`, ...server.flags];
  expect((await work.cli('run', 'Work.', '--cluster', ...flags)).code).toBe(3);
  expect((await work.cli('runs')).stdout).toMatch(/paused .*Work\.\n.*done .*Do the job/);
  await work.cli('approve', 'last');

  const follower = work.spawnCli(['resume', 'last']);
  await eventually(() => existsSync(`${work.base}/busy`));
  follower.child.kill('SIGINT');
  expect([(await follower.ended).stderr, (await work.report()).outcome]).toEqual([
    expect.stringContaining('The run goes on'),
    'running',
  ]);
  expect((await work.cli('resume', 'last')).stderr).toContain('is being driven');
  expect((await work.cli('cluster', 'remove', 'last')).stderr).toContain('is at work');
  await work.cli('steer', 'last', 'Be brief');
  expect([(await work.cli('cancel', 'last')).code, (await work.report()).cause]).toEqual([0, 'cancelled']);
  expect((await work.cli('resume', 'last')).stdout).toBe('Brief.\n');

  work.write('../the.patch', (await work.cli('diff', 'last')).stdout);
  expect(work.sh('git apply ../the.patch; cat file')).toBe('made\n');
  expect((await work.cli('rollback', 'last', '--to', '0')).stderr).toContain('is on the cluster');

  const { id } = await work.report();
  const ui = work.spawnCli(['ui']);
  await eventually(() => ui.seen.stdout.includes('\n'));
  const url = new URL(ui.seen.stdout.trim());
  const headers = { authorization: `Bearer ${/[\w-]{20,}/.exec(url.hash + url.search)[0]}` };
  const get = async (path) => (await fetch(new URL(`/api/runs${path}`, url), { headers })).text();
  expect([await get(''), await get(`/${id}/steps/1`), await get(`/${id}/outputs/c1`)]).toEqual(
    [id, '+made', '9999'].map((text) => expect.stringContaining(text)),
  );

  await work.cli('cluster', 'remove', 'last');
  expect([(await work.report()).answer, await servers.query('SELECT 1 FROM contents WHERE tree = $1', id)]).toEqual([
    'A local run.',
    [],
  ]);
});

test("it is the worker that has the provider's key, and no command gets at that or at the cluster's credentials", async () => {
  const { url, password } = servers.settings.postgres;
  const work = onCluster(servers, {}, { permission: 'auto', postgres: { url, password: '$SESAME' } });
  work.env.SESAME = password;
  const look = `env; cat ${work.base}/.config/longrein/cluster.yaml; ls ${work.base}/machine-*/cluster/worker-1; touch ${work.base}/out; echo end`;
  const server = await scripted(({ step }) => (step ? undefined : runs(look)));
  const flags = ['--cluster', '--model', 'deepseek/x', '--base-url', server.url, '--mount', work.base];

  const keyless = await work.worker();
  const refused = await work.cli('run', 'Look.', ...flags);
  expect([refused.code, refused.stderr]).toEqual([
    2,
    expect.stringContaining('The worker could not drive it: deepseek/x needs a key'),
  ]);
  keyless.child.kill('SIGTERM');
  await keyless.ended;

  await work.worker({ env: { DEEPSEEK_API_KEY: 'dummy-key-0123456789' } });
  expect((await work.cli('resume', 'last')).code).toBe(0);
  const { headers, body } = server.requests.at(-1);
  expect([headers.authorization, existsSync(`${work.base}/out`)]).toEqual(['Bearer dummy-key-0123456789', false]);
  const result = body.messages.find(({ role }) => role === 'tool').content;
  expect(result).toMatch(/PATH=.*end$/s);
  expect(result).not.toMatch(/SESAME|DEEPSEEK|temporal/);
});

test('the branch keeps tracked files that did not travel, and goes to no other repository; cluster.yaml stays at home', async () => {
  const work = onCluster(servers, { 'fixtures/node_modules/m.js': '', '.gitignore': '*.lock\n', '../other/a': '' });
  work.sh(`git init -q && ${COMMIT} start; cd ../other; git init -q && ${COMMIT} other`);
  work.write('cluster.yaml', JSON.stringify(work.settings));
  work.env.LONGREIN_CLUSTER = work.path('cluster.yaml');
  const server = await scripted(({ step }) =>
    step ? undefined : runs(`ls > listed; touch a.lock; git add -f a.lock; ${COMMIT} mine; touch late`),
  );
  const queued = work.spawnCli(['run', 'Go.', '--cluster', ...server.flags]);
  await eventually(() => queued.seen.stderr.includes('Run '));
  expect([(await work.cli('cancel', 'last')).code, (await queued.ended).code]).toEqual([0, 130]);

  await work.worker();
  await work.cli('resume', 'last');
  const { id } = await work.report();
  expect(work.sh(`git diff --name-status HEAD longrein/${id}; git show longrein/${id}:listed`)).toBe(
    'A\ta.lock\nA\tlate\nA\tlisted\nfixtures\nlisted\n',
  );
  expect((await work.spawnCli(['cluster', 'pull', id], { cwd: work.path('../other') }).ended).stderr).toContain(
    'is of another repository',
  );
});

test('files can go to an S3-compatible store, and both servers can be reached over TLS', async () => {
  const objects = new Map();
  const store = createServer(async (request, response) => {
    const { authorization = '', 'x-amz-security-token': token } = request.headers;
    if (!/^AWS4-HMAC-SHA256 Credential=dummy\/.*x-amz-security-token/.test(authorization) || token !== 'dummy-session')
      return response.writeHead(403).end();
    if (request.method === 'PUT') objects.set(request.url, await buffer(request));
    if (request.method === 'DELETE') objects.delete(request.url);
    response.end(request.method === 'GET' ? objects.get(request.url) : '');
  });
  const s3 = {
    url: `http://127.0.0.1:${await listening(store)}/bucket`,
    accessKeyId: 'dummy',
    secretAccessKey: 'dummy',
    sessionToken: 'dummy-session',
  };

  const [cert, key] = ['server.crt', 'server.key'].map((name) => `${servers.folder}/postgres/${name}`);
  const subject = [
    '-subj',
    '/CN=localhost',
    '-addext',
    'subjectAltName=DNS:localhost',
    '-addext',
    'basicConstraints=critical,CA:FALSE',
  ];
  execFileSync(
    'openssl',
    ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-days', '2', '-out', cert, '-keyout', key, ...subject],
    { stdio: 'ignore' },
  );
  appendFileSync(`${servers.folder}/postgres/postgresql.conf`, 'ssl = on\n');
  await servers.query('SELECT pg_reload_conf()');
  const pair = { cert: readFileSync(cert), key: readFileSync(key) };
  // It lets only a client with the certificate through to Temporal.
  const gateway = createTlsServer({ ...pair, ca: pair.cert, requestCert: true, ALPNProtocols: ['h2'] }, (socket) => {
    const inner = connect(Number(servers.settings.temporal.address.split(':')[1]), '127.0.0.1');
    for (const [from, to] of [
      [socket, inner],
      [inner, socket],
    ])
      from.on('error', () => to.destroy()).pipe(to);
  });
  const address = `127.0.0.1:${await listening(gateway)}`;
  const tls = { ca: cert, serverName: 'localhost' };
  const settings = {
    s3,
    postgres: { ...servers.settings.postgres, tls },
    temporal: { address, queue: 'tls', tls: { ...tls, cert, key } },
  };

  const work = onCluster(servers, { given: 'text\n' }, settings);
  const server = await scripted(({ step }) => (step ? undefined : runs('cp given copy')));
  await work.worker();
  expect((await work.cli('run', 'Copy.', '--cluster', '--verify', 'grep text copy', ...server.flags)).code).toBe(0);
  const { id } = await work.report();
  expect(await servers.query('SELECT DISTINCT deflated FROM contents WHERE tree = $1', id)).toEqual([
    { deflated: null },
  ]);
  expect((await servers.query('SELECT 1 FROM pg_stat_ssl WHERE ssl')).length).toBeGreaterThan(0);
  expect([objects.size > 0, (await work.cli('diff', 'last')).stdout]).toEqual([true, expect.stringContaining('+text')]);
  await work.cli('cluster', 'remove', 'last');
  expect(objects.size).toBe(0);

  const wary = onCluster(servers, {}, { postgres: { ...servers.settings.postgres, tls: true } });
  expect((await wary.cli('run', 'Copy.', '--cluster', ...server.flags)).stderr).toMatch(
    /Postgres at .* cannot be used: self.signed/,
  );
});

test('without a cluster, or with one that is down, it says so, and local runs can still be read', async () => {
  const flags = ['--cluster', '--model', 'openai/x'];
  expect((await project().cli('run', 'Go.', ...flags)).stderr).toContain('No cluster is set up');
  const closed = createServer();
  const port = await listening(closed);
  await once(closed.close(), 'close');

  const work = onCluster(servers, {}, { postgres: `postgres://127.0.0.1:${port}/x` });
  await work.run(['Done.']);
  const listed = await work.cli('runs');
  expect([listed.stdout, listed.stderr]).toEqual([
    expect.stringContaining('done'),
    expect.stringContaining('Only local runs'),
  ]);
  const other = onCluster(servers, {}, { temporal: `127.0.0.1:${port}` });
  expect([(await other.cli('run', 'Go.', ...flags)).stderr, (await other.cli('runs')).stdout]).toEqual([
    expect.stringMatching(/Temporal at .* cannot be used/),
    '',
  ]);
});
