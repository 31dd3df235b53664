// What the masker hides in a text, and what it leaves alone. Every secret here is made up.
import { describe, expect, test } from 'vitest';
import { isSecretVariable } from '../../src/core/secrets/names.ts';
import { createMaskingStream } from '../../src/journal/masking-stream.ts';
import { createMasker } from '../../src/settings/secrets.ts';

const { all } = createMasker({});
const blanked = (text) => text.replace(/\[masked secret: [\w ]+\]/g, '§');
const lines = (text) => text.trim().split('\n');
const RANDOM = ['q7Xk2mZ9', 'vB4nR8tW1yLc5Hd3'].join('');
const [BEGIN, END] = ['BEGIN', 'END'].map((word) => `-----${word} RSA PRIVATE KEY-----`);
const KEY_LINE = RANDOM.repeat(3).slice(0, 64);

describe('a secret that is not known beforehand', () => {
  const PLACES = lines(String.raw`
DB_PASSWORD=§
export PGPASSWORD='§'
declare -x MYSQL_PWD="§"
PGPASSWORD=§ psql -h db
  - POSTGRES_PASSWORD=§
      POSTGRES_PASSWORD: §
"Env": ["REDIS_PASSWORD=§", "A=1"]
{"user":"a","password":"§"}
{\"password\":\"§\"}
<password>§</password>
<add key="DbPassword" value="§" />
spring.datasource.password=§
DB_PASSWORD = "§"
define('DB_PASSWORD', '§');
postgres://app:§@db/x
redis://:§@db:6379
mongodb+srv://a%40b:§@c.example/x
smtp://me@corp.example:§@mail:587
amqp://app:§@[::1]:5672
https:\/\/app:§@db\/x
jdbc:mysql://db/x?user=a&password=§&ssl=true
jdbc:oracle:thin:app/§@db:1521
Server=db;User Id=sa;Password=§;Encrypt=true
host=db user=a password=§ dbname=x
app:§@tcp(db:3306)/x
curl -u app:§ https://x
curl -s --user  app:'§' https://x
mysql -u root -p§ db
tool --password=§
X-Api-Key: §
requirepass §
ENV DB_PASSWORD §
CREATE USER a WITH PASSWORD '§';
machine a login b password §
apps/api/.env:2:JWT_SECRET=§
+SMTP_PASS=§`);

  test.each(['marzipan', 'otter7', 'Zq7made!x', 'madeUpHorseBattery', RANDOM])('%s is masked by its place', (value) => {
    const masked = PLACES.map((place) => all(place.replace('§', value)));
    expect(masked.map(blanked)).toEqual(PLACES);
    expect(masked.map(all)).toEqual(masked);
  });

  test.each(
    lines(`
> Authorization: Bearer §
{"authorization": "Basic §"}
https://§@git.example/a.git
https://x.example/?a=1&sig=§&b=2
https://hooks.slack.com/services/§
const apiKey = '§';
STRIPE_KEY: §
//registry.example/:_authToken=§`),
  )('a random value is masked in %s', (place) => {
    expect(blanked(all(place.replace('§', RANDOM)))).toBe(place);
  });

  test.each(['p@ss9word', 'a/b#c9d', 'p%40ss%2F9', 'p@s/w#rd9', 'a:b:c9'])('%s is masked whole in a URL', (value) => {
    expect(blanked(all(`pg://app:${value}@db.example/x?a=b@c`))).toBe('pg://app:§@db.example/x?a=b@c');
  });

  test('is masked between color codes', () => {
    expect(blanked(all('DB_\x1b[31m\x1b[KPASSWORD\x1b[m=marzipan\x1b[0m'))).toBe(
      'DB_\x1b[31m\x1b[KPASSWORD\x1b[m=§\x1b[0m',
    );
  });

  test('is masked in a Kubernetes Secret, and not in the ConfigMap beside it', () => {
    const manifest =
      'data:\n  login: §\nkind: Secret\nmetadata:\n  name: a\n---\nkind: ConfigMap\ndata:\n  mode: quick\n';
    expect(blanked(all(manifest.replace('§', 'b3R0ZXI=')))).toBe(manifest);
  });

  test.each([
    `${BEGIN}\n§\n§\n${END}\nafterTheKeyComesALongName`,
    `${BEGIN}\r\nProc-Type: 4,ENCRYPTED\r\n\r\n§\r\n§`,
    `{"a": "${BEGIN}\\n§\\n§\\n${END}\\n"}`,
    `     1\t${BEGIN}\n     2\t§\n     3\t§`,
    `a/b.txt:1:${BEGIN}\na/b.txt-2-§`,
    `pem = "${BEGIN}\\n" +\n  "§\\n" +\n  "${END}"`,
    `+${BEGIN}\n+§\n+${END}`,
  ])('the body of a private key is masked in %j', (text) => {
    expect(blanked(all(text.replaceAll('§', KEY_LINE)))).toBe(text);
  });
});

test('source code and harmless output are left as they are', () => {
  const source = `
const header = '${BEGIN}';
export function parsePrivateKeyFromEnvironment(encodedPrivateKeyMaterial) {}
const pem = ['${BEGIN}', base64EncodedPrivateKeyBody, '${END}'];
# A key begins with ${BEGIN}
def loadTheCertificateChainFromDisk(): pass
const password = req.body.password;
password = getpass()
    password: str
  password: string
  secret: Uint8Array
    token=next_token,
connect(user=user, password=pw2)
SECRET_KEY = os.environ["SECRET_KEY"]
SECRET_KEY=config.get("x")
PASSWORD_FIELD = "user_password"
RESET_PASSWORD = 'reset-password'
PASSWORD_MIN_LENGTH=12
ACCESS_TOKEN_EXPIRE_MINUTES=1440
MAX_TOKENS=4096
token = "identifier"
token := oauth2.Token{AccessToken: tok}
login({ password: 'test123' })
{"password": "Enter your password"}
"js-tokens": "^4.0.0"
headers = {"Authorization": f"Bearer {token}"}
url = f"postgres://{user}:{password}@{host}/db"
postgres://user:password@localhost:5432/app
http://localhost:3000/@scope/name
ssh://git@host:22/a@b
API_TOKEN=$(cat token)
DB_PASSWORD=\${DB_PASSWORD:?must be set}
OPENAI_API_KEY=your-key-here
TOKEN_FILE=/run/secrets/token
S3_KEY=reports-2024-q1
PWD=/home/a
--- PASS: TestRefresh2 (0.01s)
PASS=14 FAIL=0
  --password TEXT  The password.
docker run mysql -p3306:3306
task-or-something-else-that-is-long`;
  expect(all(source)).toBe(source);
});

describe('a secret of the environment', () => {
  const masker = createMasker({
    PGPASSWORD: 'Zq7/made!x',
    A_PASSWORD: 'marzipan',
    B_PASSWORD: 'postgres',
    C_PASSWORD: 'größe-7-made',
    A_TOKEN: RANDOM,
    DATABASE_URL: 'pg://app:ot%21ter7@db/x',
    S3_KEY: 'reports-2024-q1',
  });

  test('is masked wherever it stands, in each spelling, and when it is cut short', () => {
    const spellings = ['Zq7/made!x', 'Zq7%2Fmade!x', btoa(RANDOM), RANDOM.slice(0, 18), 'ot!ter7'];
    expect(spellings.map((each) => blanked(masker.all(`got ${each}…`)))).toEqual(spellings.map(() => 'got §…'));
  });

  test('that is a plain word is masked only where it stands as a password', () => {
    const text =
      'B_PASSWORD=postgres\nuse postgres\npostgres\nmarzipan\nthe password is marzipan\nmarzipan cake reports-2024-q1';
    expect(blanked(masker.all(text))).toBe(
      'B_PASSWORD=§\nuse postgres\npostgres\n§\nthe password is §\nmarzipan cake reports-2024-q1',
    );
  });

  test('is masked in output wherever that is cut into pieces', () => {
    const output = Buffer.from(
      `is größe-7-made\nAuthorization: Bearer otter77\n${BEGIN}\n${KEY_LINE}\n${KEY_LINE}\n${END}\n`,
    );
    for (let cut = 0; cut < output.length; cut++) {
      const stored = [];
      const stream = createMaskingStream(masker.all, (bytes) => stored.push(bytes));
      for (const piece of [output.subarray(0, cut), output.subarray(cut)]) stream.write(piece, () => {});
      stream.flush();
      expect(blanked(Buffer.concat(stored).toString())).toBe(`is §\nAuthorization: Bearer §\n${BEGIN}\n§\n§\n${END}\n`);
    }
  });
});

test('a value that is printed a while after its name is masked', () => {
  const stored = [];
  const stream = createMaskingStream(all, (bytes) => stored.push(bytes));
  for (const piece of ['DB_PASSWORD=', 'marzi', 'pan\nnext\n']) {
    stream.write(Buffer.from(piece), () => {});
    stream.flush();
  }
  expect(blanked(Buffer.concat(stored).toString())).toBe('DB_PASSWORD=§\nnext\n');
});

test('which variables are kept from commands', () => {
  const secret =
    'PGPASSWORD MYSQL_PWD DB_PASS SSHPASS REDISCLI_AUTH GITHUB_PAT NPM_CONFIG__AUTH SECRET_KEY_BASE STRIPE_KEY ghToken';
  const harmless =
    'PWD OLDPWD PATH TOKENIZERS_PARALLELISM MAX_TOKENS GIT_CONFIG_KEY_0 GIT_AUTHOR_NAME SSH_ASKPASS DESKTOP_SESSION';
  expect(`${secret} ${harmless}`.split(' ').filter(isSecretVariable)).toEqual(secret.split(' '));
});

test.each(['sk-ant-', 'Bearer ', 'API_TOKEN=', `${BEGIN}\n`])('a word of megabytes after %j is no error', (start) => {
  expect(all(`${start}${RANDOM.repeat(400_000)} end`)).toMatch(/^[^q]*\[masked secret: /);
});
