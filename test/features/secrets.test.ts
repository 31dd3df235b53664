// Secrets in a run: where they are learnt, where they must not arrive, and changing a file that holds them.
import { describe, expect, test } from 'vitest';
import { call } from '../../src/testing.ts';
import { bash, project, steps, whole } from '../support/project.ts';

const blanked = (text) => text.replace(/\[masked secret: [\w ]+\]/g, '§');
const storedWith = (work, secret) =>
  work.sh(`grep -rlaF --exclude='snapshots*' --exclude-dir='snapshots*' -e '${secret}' "$LONGREIN_HOME" || true`);
const shell = (command) => ['bash', { command }];

test('secrets are masked before they are stored or sent, also when they come in pieces', async () => {
  const [key, token, own] = ['dummy-provider-key-12345', `ghp_${'a1'.repeat(18)}`, 'dummy-database-pass-678'];
  const work = project({
    'a.js': `const a = '${key}', b = '${token}';\n`,
    '.env': `DB_PASSWORD="${own}"\nURL=pg://u:dummy-url-pass-9@db/?t%3D${token}\n`,
    'id.pem': `-----BEGIN RSA ${'PRIVATE'} KEY-----\n${'QUJD'.repeat(16)}\n-----END RSA PRIVATE KEY-----\n`,
  });
  const reads = ['a.js', '.env', 'id.pem'].map((path) => call('read', { path, offset: path === 'id.pem' ? 2 : 1 }));
  const script = steps([
    ...reads,
    bash('cat .env id.pem; head -c 20 a.js; sleep 0.03; tail -c +21 a.js'),
    call('grep', { pattern: 'QUJ' }),
    call('symbol', { name: 'a' }),
    call('recall', { query: 'const' }),
  ]);
  const { requests, results } = await work.run(script, {
    task: `Use ${token}.`,
    env: { ...work.env, OPENAI_API_KEY: key },
  });
  expect(results[3].text).toContain("a = '[masked secret: OPENAI_API_KEY]', b = '[masked secret: token]'");
  for (const secret of [key, token, own, 'dummy-url-pass-9', 'QUJDQUJD']) {
    expect(whole(requests.at(-1))).not.toContain(secret);
    expect(storedWith(work, secret)).toBe('');
  }
});

test('the values of env files anywhere are masked without their names, however the files were saved', async () => {
  const work = project({
    '.gitignore': 'apps\n',
    'apps/api/.env': '\ufeffJWT_SECRET=otter7one\r\n',
    'apps/web/deep/.env.local': Buffer.from('\ufeffapi_token = "otter7two"\r\n', 'utf16le'),
    '.envrc': "export DB_PASS='otter7 three' # mine\n",
    'deploy/prod.env': 'DATABASE_URL=pg://app:otter7four@db/x\n',
    'deploy/secrets/db': 'otter7five\n',
    'log.txt': 'saw otter7one, otter7two, otter7 three, otter7four, otter7five, otter7six, otter7seven',
  });
  const results = await work.calls(
    shell('cat log.txt | cut -d, -f1-5'),
    () => work.write('new/service/.env', 'SMTP_PASSWORD=otter7six\n'),
    () => work.write('.envrc', 'export DB_PASS=otter7seven\n'),
    shell('cat log.txt'),
  );
  expect(results.map(({ text }) => blanked(text))).toEqual(['saw §, §, §, §, §', 'saw §, §, §, §, §, §, §']);
  expect(storedWith(work, 'otter7')).toBe('');
});

test('a plain password is masked in each format of configuration, and the same words in source code are not', async () => {
  const files = {
    'config/database.yml': 'db:\n  password: §\n',
    'app.ini': '[db]\npassword = §\n',
    'app.toml': 'password = "§"\n',
    'app.properties': 'db.password=§\n',
    'data/login.json': '{ "password": "§" }\n',
    '.pgpass': 'db:5432:app:app:§\n',
    '.env': 'DB_PASSWORD=§\nDATABASE_URL=pg://postgres:§@db/x\n',
  };
  const source = 'ENGINE = "postgres"\nconnect(password=postgres_password)\n';
  const work = project({ 'db.py': source });
  for (const [path, text] of Object.entries(files)) work.write(path, text.replaceAll('§', 'postgres'));
  const [searched, printed] = await work.calls(
    ['grep', { pattern: '(?i)password' }],
    shell(`cat ${Object.keys(files).join(' ')} db.py`),
  );
  expect(searched.text.match(/.*postgres.*/g)).toEqual(['db.py:2:connect(password=postgres_password)']);
  expect(blanked(printed.text)).toBe((Object.values(files).join('') + source).trimEnd());
});

test('a password that is a plain word is masked everywhere, unless the project or the model uses that word', async () => {
  const work = project({ '.env': 'A_PASSWORD=marzipan\nB_PASSWORD=nougat\n', 'shop.py': 'sell("nougat")\n' });
  const show = shell('. ./.env; echo "with $A_PASSWORD and $B_PASSWORD"');
  const results = await work.calls(show, shell('echo a marzipan cake'), shell('cat .env'));
  expect(results.map(({ text }) => blanked(text))).toEqual([
    'with § and nougat',
    'a marzipan cake',
    'A_PASSWORD=§\nB_PASSWORD=§',
  ]);
});

test('an env file is masked in its odd lines, and its key leaves the header of keys alone', async () => {
  const header = `-----BEGIN ${'PRIVATE'} KEY-----`;
  const lines = [
    'A_PASSWORD=§',
    'B_PASSWORD=§',
    'export A_TOKEN=§ MODE=ci',
    'MAILER=§',
    `PRIVATE_KEY="${header}\n§"`,
    '# OLD_PASSWORD=§',
  ];
  const values = ['#otter7', '[otter 8', 'otter9', 'q7Xk2mZ9vB4n'.repeat(2), 'QUJD'.repeat(16), 'toffee'];
  const source = `head = "${header}"`;
  const work = project({
    '.env': lines.map((line, index) => line.replace('§', values[index])).join('\n'),
    'a.py': `\n${source}`,
  });
  const [{ text }] = await work.calls(shell('cat .env a.py'));
  expect(blanked(text)).toBe([...lines, source].join('\n'));
});

test('commands get no secret variable, and one that they need is masked', async () => {
  const work = project({}, 'auto');
  const env = {
    ...work.env,
    PGPASSWORD: 'a',
    MYSQL_PWD: 'b',
    CI_JOB: `ghp_${'a1'.repeat(18)}`,
    DB: 'pg://app:otter7@db',
  };
  const { results } = await work.run([bash('echo "$PGPASSWORD$MYSQL_PWD$CI_JOB$DB"'), 'Done.'], { env });
  expect(blanked(results[0].text)).toBe('pg://app:§@db');
});

test('a throwaway password in the task or the check arrives as it was given', async () => {
  const work = project();
  const verify = 'JWT_SECRET=ci-only printenv JWT_SECRET | grep -q ci-only && test -f done';
  const { report, requests } = await work.run([bash('touch done'), 'Done.'], {
    task: 'Set DB_PASSWORD=marzipan.',
    settings: { verify },
  });
  expect([report.outcome, whole(requests[0])]).toEqual(['done', expect.stringContaining('DB_PASSWORD=marzipan')]);
});

test('a model can write harmless values of an env file, and a secret that it made up itself', async () => {
  const work = project({ '.env': 'DB_PASSWORD=otter7\nS3_KEY=reports-2024-q1\n' });
  const madeUp = ['8f3a9c1e', '7b2d4f6a0c5e'].join('');
  const content = `otter7 reports-2024-q1 ${madeUp}`;
  await work.calls(shell(`echo JWT_SECRET=${madeUp} >> .env`), ['write', { path: 'notes.txt', content }]);
  expect(work.read('notes.txt')).toBe(content);
});

describe('a file that holds secrets', () => {
  const yaml = (first, second, port = 1) =>
    `dev:\n  password: ${first}\nprod:\n  password: ${second}\n  port: ${port}\n`;
  const [first, second] = ['[masked secret: password]', '[masked secret: password 2]'];
  const path = 'config.yml';
  const edit = (old_string, new_string) => ['edit', { path, old_string, new_string }];

  test('keeps each of them when it is written again, in its own line ends', async () => {
    const work = project({ [path]: yaml('marzipan', 'ot$&ter').replaceAll('\n', '\r\n') });
    const [read] = await work.calls(['read', { path }], ['write', { path, content: yaml(second, first, 2) }]);
    expect(read.text.match(/\[masked.*\]/g)).toEqual([first, second]);
    expect(work.read(path)).toBe(yaml('ot$&ter', 'marzipan', 2).replaceAll('\n', '\r\n'));
  });

  test('can be edited across a mask, as a search showed it', async () => {
    const work = project({ [path]: yaml('marzipan', 'nougat') });
    await work.calls(edit(`password: ${first}\n  port: 1`, `password: ${first}\n  port: 2`));
    expect(work.read(path)).toBe(yaml('marzipan', 'nougat', 2));
  });

  test('is left alone when a mask is ambiguous, unknown or in a command', async () => {
    const work = project({ [path]: yaml('marzipan', 'nougat') });
    const results = await work.calls(
      edit(`password: ${first}`, `pass: ${first}`),
      edit('port: 1', 'port: [masked secret: OTHER]'),
      edit(`passwort: ${first}`, 'x'),
      ['write', { path: 'copy.yml', content: yaml(first, second) }],
      shell(`echo '${first}' > ${path}`),
    );
    expect(results.map(({ status }) => status)).toEqual(['error', 'error', 'error', 'error', 'denied']);
    expect(JSON.stringify(results)).not.toMatch(/marzipan|nougat/);
    expect([work.read(path), work.read('copy.yml')]).toEqual([yaml('marzipan', 'nougat'), undefined]);
  });

  test('is not confused with one that merely quotes a mask', async () => {
    const work = project({ [path]: `note: "${first} is shown"\n` });
    await work.calls(edit(`${first} is shown`, `${first} appears`));
    expect(work.read(path)).toBe(`note: "${first} appears"\n`);
  });

  test('shows none in an export, not even one that was replaced', async () => {
    const work = project({ [path]: yaml('marzipanSecret', 'nougat'), 'deploy/prod.env': 'DB_PASSWORD=toffee\n' });
    await work.calls(shell(`sed -i '2d' ${path}; echo > deploy/prod.env`));
    const { stdout } = await work.cli('export', 'last', '--format', 'html');
    expect([stdout.includes('[masked secret: password]'), /marzipan|nougat|toffee/.test(stdout)]).toEqual([
      true,
      false,
    ]);
  });
});
