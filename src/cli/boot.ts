// The `longrein` executable. It loads the bundle of main.ts chunk by chunk, with the code that V8 compiled in an
// earlier process.
//
// Node's own compile cache needs Node 22 and ES modules, whose loading is most of what would be left.
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { isatty } from 'node:tty';
import { Script } from 'node:vm';
import { crc32 } from 'node:zlib';
import { dataDirectory } from '../settings/folders.ts';

/** A digest of the bundle. V8 itself tells one source from another only by its length. */
declare const BUILD: string;

/** The cache is saved at this time, because soon afterwards V8 discards the compiled code that only the start used. */
const SAVE_CACHE_AFTER_MS = 3000;

/**
 * A run mostly waits, so a heap that grows to spare the collector some work would cost a fifth more memory for no gain.
 */
const LOW_MEMORY_V8_FLAGS = '--semi-space-growth-factor=1 --optimize-for-size';

const MAX_CACHE_AGE_MS = 7 * 86_400_000;

// Node resets the SIGHUP that nohup has ignored, so ignore it again. Under nohup, no standard stream is a terminal.
if (![0, 1, 2].some(isatty)) process.on('SIGHUP', () => {});

const cacheRoot = join(dataDirectory(process.env), 'compiled');
const cacheDir = join(cacheRoot, `${BUILD}-${process.version}-${process.arch}`);
const loadedChunks = new Map<string, { exports: object }>();
const uncachedScripts = new Map<string, Script>();

/** V8 does not validate cached code, so each file begins with a checksum. */
function readCachedCode(name: string): Buffer | undefined {
  try {
    const bytes = readFileSync(join(cacheDir, name));
    return bytes.readUInt32LE() === crc32(bytes.subarray(4)) ? bytes.subarray(4) : undefined;
  } catch {
    return undefined;
  }
}

function saveCache(): void {
  if (!shouldSaveCache || !uncachedScripts.size) return;
  try {
    for (const [name, script] of uncachedScripts) {
      const file = join(cacheDir, name);
      const code = script.createCachedData();
      const checksum = Buffer.alloc(4);
      checksum.writeUInt32LE(crc32(code));
      mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
      writeFileSync(file, Buffer.concat([checksum, code]), { mode: 0o600 });
    }
    for (const other of readdirSync(cacheRoot).map((name) => join(cacheRoot, name)))
      if (other !== cacheDir && Date.now() - statSync(other).mtimeMs > MAX_CACHE_AGE_MS)
        rmSync(other, { recursive: true });
  } catch {} // The cache only saves time, so failing to write it is no error.
  uncachedScripts.clear();
}

/**
 * The bundle's `require`. Its `import()` calls come here too and await the result, so a file URL is answered with a
 * thenable.
 */
function requireInBundle(id: string): object {
  // biome-ignore lint/suspicious/noThenProperty: esbuild copies the result's own properties, which a promise would not survive
  if (id.startsWith('file:')) return { then: (...listeners: []) => import(id).then(...listeners) };
  if (!id.startsWith('./')) return require(id);
  const name = basename(id);
  const loaded = loadedChunks.get(name);
  if (loaded) return loaded.exports;

  const chunk = { exports: {} };
  const filename = join(__dirname, name);
  const script = new Script(readFileSync(filename, 'latin1'), { filename, cachedData: readCachedCode(name) });
  if (script.cachedDataRejected !== false) uncachedScripts.set(name, script);
  loadedChunks.set(name, chunk);
  script.runInThisContext()(requireInBundle, chunk, url);
  return chunk.exports;
}

const url = require('node:url').pathToFileURL(__filename).href;

// Only `run` saves the cache: V8 compiles a function when it is first called, and a run calls most of what other
// commands do.
let shouldSaveCache = process.argv[2] === 'run';
process.on('exit', (code) => {
  if (code === 0) saveCache();
});
setTimeout(() => {
  saveCache();
  shouldSaveCache = false; // Compiled code is only good under the flags that it was compiled with.
  // Each task of a queue reads a whole tree of files, and a small heap would spend a fifth of its time on collecting that.
  if (process.argv[2] !== 'queue') require('node:v8').setFlagsFromString(LOW_MEMORY_V8_FLAGS);
}, SAVE_CACHE_AFTER_MS).unref();

requireInBundle('./program.js');
