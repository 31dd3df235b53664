export default {
  test: {
    include: ['test/**/*.test.ts'],
    testTimeout: 60_000,
    // One more than the cores of a small machine, since many tests wait for a process or a deadline.
    maxWorkers: 3,
    // No test changes a module or a global, and loading the source anew would cost each file two seconds.
    isolate: false,
    // Optimising tree-sitter's grammars would cost each file more than all its parsing does.
    execArgv: ['--liftoff-only', '--expose-gc'],
  },
};
