// Small repositories with real tests, and a scripted model and reviewer at work in them.
import { bash, COMMON_JS, news, project, steps, USUAL_PERMISSION } from './project.ts';
import { python } from './runners.ts';

export { cargo, python } from './runners.ts';

export const ACCEPT = 'The task asks for it.\nVERDICT: accept';
export const REJECT = 'That only bends the test.\nVERDICT: reject';

export function repository(files, verify, { permission = USUAL_PERMISSION, path = '' } = {}) {
  const work = project({ ...COMMON_JS, ...files }, permission);
  Object.assign(work.env, {
    PYTEST_DISABLE_PLUGIN_AUTOLOAD: '1',
    PATH: [path, work.env.PATH].filter(Boolean).join(':'),
  });
  work.sh('git init -q && git config user.name Test && git config user.email test@example.com');
  work.sh('git add -A && git commit -qm start');

  /** Strings are commands, and `{ says }` an answer. After the last, the model says for ever that it is done. */
  async function drive(launch, replies, { review = 'I cannot tell.', settings = {}, ...options } = {}) {
    const script = replies.map((reply) => (typeof reply === 'string' ? bash(reply) : (reply.says ?? reply)));
    const reviewer = (request) => (typeof review === 'function' ? review(request) : review);
    const result = await launch(steps(script, reviewer), { ...options, settings: { verify, ...settings } });
    const { requests, events, report } = result;
    const resumedAt = events.findLastIndex(({ type }) => type === 'run.resumed');
    return {
      ...result,
      ending: `${report.outcome} ${report.cause}`,
      told: requests.filter(({ purpose }) => purpose === 'step').map(news),
      reviews: requests.filter(({ purpose }) => purpose === 'review').map(({ messages }) => messages[0].text),
      checkRuns: events.slice(resumedAt + 1).filter(({ type, label }) => type === 'command.started' && label).length,
    };
  }
  return {
    ...work,
    job: (replies, options) => drive(work.run, replies, options),
    goOn: (replies, options) => drive(work.resume, replies, options),
    shown: async () => (await work.cli('show', 'last')).stdout,
  };
}

export const FIX_JS = "sed -i 's/a - b/a + b/' src/calc.js";
export const WORKING_JS = { 'src/calc.js': 'exports.add = (a, b) => a + b;\n' };
export const jsTest = (name, claim) => `test('${name}', () => assert(${claim}));`;

/** Its `add` subtracts, which the test "five" shows. */
export const nodeRepository = (more = {}, verify = 'node --test', options = {}) =>
  repository(
    {
      '.gitignore': 'node_modules\nlocal.js\ndist\n',
      'src/calc.js': 'exports.add = (a, b) => a - b;\n',
      'test/calc.test.js': [
        "const [assert, { test }, calc] = ['node:assert', 'node:test', '../src/calc.js'].map(require);",
        jsTest('zero', 'calc.add(0, 0) === 0'),
        jsTest('five', 'calc.add(2, 3) === 5'),
        '',
      ].join('\n'),
      ...more,
    },
    verify,
    options,
  );

export const FIX_PY = "sed -i 's/a - b/a + b/' calc.py";

export const pythonRepository = (more = {}, verify = 'python3 -m pytest -q') =>
  repository(
    {
      '.gitignore': '__pycache__\n.venv\n',
      'calc.py': 'def add(a, b):\n    return a - b\n',
      'tests/test_calc.py':
        'from calc import add\n\ndef test_zero():\n    assert add(0, 0) == 0\n\ndef test_add():\n    assert add(2, 3) == 5\n',
      ...more,
    },
    verify,
    { path: python },
  );

export const append = (path, text) => `cat >> ${path} <<'END'\n${text}\nEND`;
