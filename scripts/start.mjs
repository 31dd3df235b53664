// `npm start`: install, build, and run the CLI in the directory that npm was called from. With no arguments, the demo.
await import('./install.mjs');
await import('./build.mjs');

process.chdir(process.env.INIT_CWD ?? '.');
if (process.argv.length === 2) process.argv.push('demo');
await import(new URL('../dist/cli/main.cjs', import.meta.url));
