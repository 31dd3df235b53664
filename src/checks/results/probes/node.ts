// The Node probe, for `node --test`, jest, vitest and mocha. It writes the records that `../formats/probe-records.ts`
// reads.
//
// Every Node process loads it through NODE_OPTIONS. It listens to the runner and adds no reporter option, since that
// would replace the user's reporters or clash with them.

const COMMON = String.raw`
'use strict';
const EventEmitter = require('events');
const Module = require('module');
const path = require('path');
// Taken now, since tests may replace these functions with mocks later.
const { appendFileSync, existsSync, readFileSync } = require('fs');
const { stringify } = JSON;

/** A fault of the probe must not reach the runner. */
const quietly = (action) => (...args) => {
  try {
    return action(...args);
  } catch (ignored) {}
};

const describe = (error) => (error ? String(error.message || error).slice(0, 1000) : undefined);
const titleOf = (names) => names.filter(Boolean).join(' > ');

const additions = () => JSON.parse(readFileSync(path.join(__dirname, 'additions.json'), 'utf8'));

function remove({ variable, text, separator }) {
  if (!(process.env[variable] || '').includes(text)) return;
  const rest = process.env[variable].split(text + separator).join('').split(separator + text).join('');
  if (rest === text) delete process.env[variable];
  else process.env[variable] = rest;
}

let hasBegun = false;

/** Returns the function that writes this run's records. */
function begin(source) {
  hasBegun = true;
  // Tests, and the processes that they start, get the user's own environment.
  Object.values(additions()).forEach(remove);
  const file = path.join(__dirname, 'results', source + '@' + process.pid + '-' + Math.random().toString(36).slice(2) + '.jsonl');
  const write = quietly((record) => appendFileSync(file, stringify(record) + '\n'));
  const variables = Object.entries(process.env).filter(([name]) => !/^(_|SHLVL|OLDPWD|NODE_TEST_WORKER_ID)$/.test(name));
  let environment = 0;
  for (const character of stringify([process.execPath, process.cwd(), variables.sort()])) {
    environment = (Math.imul(environment, 31) + character.charCodeAt(0)) | 0;
  }
  const args = [...process.execArgv, ...process.argv.slice(2)];
  write({ type: 'begin', source, arguments: args, environment: String(environment) });
  return write;
}

/** Calls back with each new event emitter of a class that cannot be imported. */
function onEmitter(className, listener) {
  const init = EventEmitter.init;
  EventEmitter.init = function (...args) {
    const result = init.apply(this, args);
    if (this.constructor && className.test(this.constructor.name)) quietly(listener)(this);
    return result;
  };
}
`;

const NODE_TEST = `
/** Node's runner names a whole file as if it were a test. */
const standsForFile = (event) => event.nesting === 0 && (!event.file || path.resolve(event.name) === event.file);

/** Whether the exit that is under way was asked for by this file itself. */
function isExitFrom(file) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (error, frames) => frames, stackTraceLimit: 20 });
  const files = new Error().stack.map((frame) => frame.getFileName() || 'node:');
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  const caller = files.find((name) => name !== __filename && !name.startsWith('node:'));
  return caller === file || caller === require('url').pathToFileURL(file).href;
}

/** Watches a file that node --test started, a file that was run directly, or all files under --test-isolation=none. */
function watchNodeTest(script) {
  const isChild = Boolean(script && process.env.NODE_TEST_CONTEXT);
  const isOneProcess = process.execArgv.some((option) => /test-isolation/.test(option)) && !isChild;
  let write, crash;
  let isWatching = false, hasTests = false, hasFailure = false, hasSummary = false, isLoopEmpty = false;

  function onExit(exitCode) {
    const code = process.exitCode || exitCode;
    const usesNodeTest = hasTests || process.moduleLoadList.includes('NativeModule test') ||
      readFileSync(script, 'utf8').includes('node:test');
    const isImportError = crash && (crash.name === 'SyntaxError' || /MODULE_NOT_FOUND/.test(crash.code));
    const message = describe(crash) || 'The process ended with exit code ' + code;
    const isFinished = hasSummary || Boolean(crash) || (!hasTests && isLoopEmpty) ||
      (!usesNodeTest && (code !== 0 || isExitFrom(script)));
    if (usesNodeTest || isImportError) {
      if (code && !hasFailure && !isOneProcess) write({ type: 'load', file: script, message });
    } else if (isFinished) {
      // A script of plain assertions is one test.
      write({ type: 'test', file: script, name: '', status: code ? 'failed' : 'passed', message });
    }
    if (isFinished) write({ type: 'end' });
  }

  function start() {
    write = begin('node --test');
    process.on('uncaughtExceptionMonitor', (error) => { crash = error; });
    process.on('beforeExit', () => { isLoopEmpty = true; });
    process.on('exit', quietly(onExit));
  }

  function listenTo(stream) {
    const names = [];
    const onResult = (hasPassed) => quietly((event) => {
      const { error, type } = event.details;
      const file = isOneProcess ? event.file || path.resolve(event.name) : script;
      const name = titleOf([...names.slice(0, event.nesting), event.name]);
      const message = describe(error && (error.cause || error));
      const isSkipped = [event.skip, event.todo, hasPassed && event.expectFailure].some((mark) => mark || mark === '');
      const status = isSkipped ? 'skipped' : hasPassed ? 'passed' : 'failed';
      hasFailure = hasFailure || status === 'failed';
      if (type !== 'suite' && !standsForFile(event)) write({ type: 'test', file, name, status, message });
      else if (status === 'failed' && error.failureType !== 'subtestsFailed') {
        write({ type: 'load', file, message: type === 'suite' ? name + ': ' + message : message });
      }
    });
    stream.on('test:start', (event) => { names[event.nesting] = event.name; });
    stream.on('test:pass', onResult(true));
    stream.on('test:fail', onResult(false));
    stream.on('test:plan', (event) => { hasSummary = hasSummary || event.nesting === 0; });
  }

  if (isChild) start();
  onEmitter(/^TestsStream$/, (stream) => {
    const onFirstTest = quietly((event) => {
      // A process that starts files leaves the records to them, and a second stream is a run that a test started.
      if (isWatching || (hasBegun && !isChild) || (standsForFile(event) && !isOneProcess)) return;
      isWatching = hasTests = true;
      if (!isChild) start();
      listenTo(stream);
    });
    stream.once('test:enqueue', onFirstTest);
  });
}
`;

const JEST = `
function watchJest() {
  let write, hasFailure = false;

  function onFile(result) {
    const file = result.testFilePath;
    hasFailure = hasFailure || result.numFailingTests > 0 || Boolean(result.testExecError);
    for (const test of result.testResults) {
      const hasPassed = test.status === 'passed' && !test.failing;
      write({
        type: 'test',
        file,
        name: titleOf([...test.ancestorTitles, test.title]),
        status: test.status === 'failed' ? 'failed' : hasPassed ? 'passed' : 'skipped',
        message: describe(test.failureMessages[0]),
        isFlaky: test.invocations > 1,
      });
    }
    if (result.testExecError) write({ type: 'load', file, message: describe(result.testExecError) });
  }

  const replacements = {
    '@jest/core': ['runCLI', (runCLI) => async (...args) => {
      if (hasBegun) return runCLI(...args);
      write = quietly(begin)('jest') || (() => {});
      // With --bail, jest ends the process before runCLI returns.
      process.on('exit', (code) => hasFailure && code && write({ type: 'end' }));
      try {
        return await runCLI(...args);
      } finally {
        write({ type: 'end' });
      }
    }],
    '@jest/test-result': ['addResult', (addResult) => (total, result) => {
      quietly(onFile)(result);
      return addResult(total, result);
    }],
  };
  const load = Module._load;
  Module._load = function (request) {
    const loaded = load.apply(this, arguments);
    if (!request.startsWith('@jest/') || !replacements[request]) return loaded;
    const [name, wrap] = replacements[request];
    return new Proxy({}, { get: (unused, key) => (key === name ? wrap(loaded[key]) : loaded[key]) });
  };
  // With these options jest also exits inside runCLI, but runs no test. So the probe stays out of it.
  if (process.argv.some((option) => /^--(listTests|showConfig|clearCache)/.test(option))) Module._load = load;
}
`;

const VITEST = `
function vitestListener(vitest) {
  const write = begin('vitest');
  const written = new Set();

  function onTask(task, names, file) {
    const result = task.result || {};
    const message = describe((result.errors || [])[0]);
    if (task.tasks) {
      if (message && result.state === 'fail') write({ type: 'load', file, message });
      for (const child of task.tasks) onTask(child, [...names, child.name], file);
    } else if (task.mode !== 'run' || ['pass', 'fail', 'skip'].includes(result.state)) {
      const status = result.state === 'fail' ? 'failed' : result.state === 'pass' && !task.fails ? 'passed' : 'skipped';
      write({ type: 'test', file, name: titleOf(names), status, message, isFlaky: result.retryCount > 0 });
    }
  }

  function onFile(task) {
    if (written.has(task.id)) return;
    written.add(task.id);
    onTask(task, [task.projectName && '[' + task.projectName + ']'], task.filepath);
  }

  const onEnd = quietly(() => {
    vitest.state.getFiles().forEach(onFile);
    write({ type: 'end' });
  });
  // onFinished is what versions before 3 call.
  return { onTestModuleEnd: quietly((module) => onFile(module.task)), onTestRunEnd: onEnd, onFinished: onEnd };
}

/** Vitest hands itself to its reporters as it starts, which is the moment to add a listener beside them. */
function watchVitest(script) {
  async function patchReporters() {
    const folder = path.dirname(script);
    const { exports } = JSON.parse(readFileSync(path.join(folder, 'package.json'), 'utf8'));
    const load = (name) => import(require('url').pathToFileURL(path.join(folder, exports[name].default || exports[name].import)));
    const reporters = (await load('./node')).ReportersMap || (await load('./reporters')).ReportersMap;
    for (const { prototype } of Object.values(reporters)) {
      const { onInit } = prototype;
      prototype.onInit = function (vitest) {
        if (!hasBegun) quietly(() => vitest.reporters.push(vitestListener(vitest)))();
        return onInit && onInit.apply(this, arguments);
      };
    }
  }
  const { runMain } = Module;
  Module.runMain = (...args) => patchReporters().catch(() => {}).then(() => runMain(...args));
}
`;

const MOCHA = `
function watchMocha() {
  onEmitter(/^(ParallelBuffered)?Runner$/, (runner) => {
    if (hasBegun || typeof runner.runSuite !== 'function') return;
    const write = begin('mocha');
    const onResult = (status) => quietly((test, error) => {
      const file = test.file || test.parent.file;
      const message = describe(error);
      if (test.type === 'hook') write({ type: 'load', file, message: test.title + ': ' + message });
      else write({ type: 'test', file, name: titleOf(test.titlePath()), status, message, isFlaky: test.currentRetry() > 0 });
    });
    runner.on('pass', onResult('passed')).on('fail', onResult('failed')).on('pending', onResult('skipped'));
    runner.prependListener('end', () => write({ type: 'end' }));
  });
}
`;

const MAIN = String.raw`
/** The wrapper of node took itself off the PATH. A launcher such as npm needs it for the scripts that it starts. */
function keepWrapper(script) {
  if (!existsSync(path.join(__dirname, 'bin', 'node'))) return;
  const { node, wrappers } = additions();
  if (!process.env.PATH.includes(wrappers.text)) process.env.PATH = wrappers.text + ':' + process.env.PATH;
  if (/\/(npm|npx|yarn|pnpm)[^/]*$/.test(script)) remove(node);
}

quietly(() => {
  // Under cargo, this process was started by a Rust test, so its results are not the check's.
  if (process.env.CARGO_MANIFEST_DIR || !require('worker_threads').isMainThread) return;
  const script = quietly(() => Module._findPath(path.resolve(process.argv[1]), null, true))() || '';
  quietly(keepWrapper)(script);
  if (/\/vitest\/vitest\.mjs$/.test(script)) watchVitest(script);
  else if (/\/node_modules\/(jest|jest-cli|react-scripts|@craco\/craco)\//.test(script)) watchJest();
  else if (/\/node_modules\/mocha\//.test(script)) watchMocha();
  else watchNodeTest(script);
})();
`;

export const NODE_PROBE = COMMON + NODE_TEST + JEST + VITEST + MOCHA + MAIN;
