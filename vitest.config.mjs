export default {
  test: {
    include: ['test/**/*.test.ts'],
    testTimeout: 60_000,
    maxWorkers: 2,
    // Optimising tree-sitter's grammars would cost each file more than all its parsing does.
    execArgv: ['--liftoff-only'],
  },
};
