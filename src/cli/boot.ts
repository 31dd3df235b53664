// What `longrein` starts. It runs the bundle's parts from the code that V8 compiled for an earlier run.
//
// Node's own compile cache needs Node 22 and ES modules, whose loading is most of what would be left.
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { isatty } from 'node:tty';
import { Script } from 'node:vm';
import { crc32 } from 'node:zlib';
import { homeOf } from '../settings/folders.ts';

/** A digest of the bundle. V8 itself tells one source from another only by its length. */
declare const BUILD: string;

/** Soon after this, V8 begins to drop the code that only a start needs. */
const STARTED_AFTER_MS = 3000;

/** A run mostly waits, so a heap that grows to spare the collector some work would cost a fifth more memory for no gain. */
const THRIFTY = '--semi-space-growth-factor=1 --optimize-for-size';

const OUTDATED_AFTER_MS = 7 * 86_400_000;

// Node undoes what nohup has set up, so that a hang-up would end the process again. What nohup leaves is no terminal.
if (![0, 1, 2].some(isatty)) process.on('SIGHUP', () => {});

const stores = join(homeOf(process.env), 'compiled');
const store = join(stores, `${BUILD}-${process.version}-${process.arch}`);
const parts = new Map<string, { exports: object }>();
const unkept = new Map<string, Script>();

/** V8 trusts what it is given, so a checksum stands before it. */
function compiled(name: string): Buffer | undefined {
  try {
    const bytes = readFileSync(join(store, name));
    return bytes.readUInt32LE() === crc32(bytes.subarray(4)) ? bytes.subarray(4) : undefined;
  } catch {
    return undefined;
  }
}

function keep(): void {
  if (!isKeeping || !unkept.size) return;
  try {
    for (const [name, script] of unkept) {
      const [code, checksum, file] = [script.createCachedData(), Buffer.alloc(4), join(store, name)];
      checksum.writeUInt32LE(crc32(code));
      mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
      writeFileSync(file, Buffer.concat([checksum, code]), { mode: 0o600 });
    }
    for (const other of readdirSync(stores).map((name) => join(stores, name)))
      if (other !== store && Date.now() - statSync(other).mtimeMs > OUTDATED_AFTER_MS)
        rmSync(other, { recursive: true });
  } catch {} // It only saves time.
  unkept.clear();
}

/** The bundle's `require`, which its `import()` has become too. That awaits the result, so a file URL can still be imported. */
function load(id: string): object {
  // biome-ignore lint/suspicious/noThenProperty: unlike a promise, it survives being copied
  if (id.startsWith('file:')) return { then: (...listeners: []) => import(id).then(...listeners) };
  if (!id.startsWith('./')) return require(id);
  const name = basename(id);
  const loaded = parts.get(name);
  if (loaded) return loaded.exports;

  const [part, filename] = [{ exports: {} }, join(__dirname, name)];
  const script = new Script(readFileSync(filename, 'latin1'), { filename, cachedData: compiled(name) });
  if (script.cachedDataRejected !== false) unkept.set(name, script);
  parts.set(name, part);
  script.runInThisContext()(load, part, url);
  return part.exports;
}

const url = require('node:url').pathToFileURL(__filename).href;

// Only what has been called is compiled, and a run calls most of what any other command does.
let isKeeping = process.argv[2] === 'run';
process.on('exit', (code) => code === 0 && keep());
setTimeout(() => {
  keep();
  isKeeping = false; // Compiled code is only good under the flags that it was compiled with.
  require('node:v8').setFlagsFromString(THRIFTY);
}, STARTED_AFTER_MS).unref();

load('./program.js');
