// The tiers of tests, chosen by a file's suffix and folder. `npm test` runs the first two.
const UNIT = 'test/**/*.unit.test.ts';
const STRESS = 'test/**/*.stress.test.ts';
const SCENARIOS = [
  'test/{drivers,inspector,tui,features/worktree}/**/*.test.ts',
  'test/docs/transcripts.test.ts',
  'test/promises/releases.test.ts',
];

const shared = {
  // A timeout only ends a test that hangs, so it leaves room for a busy machine.
  testTimeout: 180_000,
  hookTimeout: 60_000,
  // One more than the cores of a small machine, since many tests wait for a process or a deadline.
  maxWorkers: 3,
  // No test changes a module or a global, and loading the source anew would cost each file two seconds.
  isolate: false,
  // Optimising tree-sitter's grammars would cost each file more than all its parsing does.
  execArgv: ['--liftoff-only', '--expose-gc'],
  // Keeps the compiled source from one run to the next, by its content.
  experimental: { fsModuleCache: true },
};

const tier = (name, options) => ({ test: { name, provide: { tier: name }, ...shared, ...options } });

export default {
  test: {
    projects: [
      // In this process, with no build.
      tier('unit', { include: [UNIT] }),
      // Whole runs, with the built CLI and the sandbox.
      tier('e2e', { include: ['test/**/*.test.ts'], exclude: [UNIT, STRESS, ...SCENARIOS] }),
      // The same, where a test takes many runs or a front end.
      tier('scenarios', { include: SCENARIOS, exclude: [UNIT, STRESS] }),
      // Crashes, damage, crowds, limits, long sweeps and real toolchains.
      tier('stress', { include: [STRESS], testTimeout: 600_000 }),
      // Other vendors' agents, which only scripts/test-agents.sh installs and runs.
      tier('agents', { include: ['test/**/*.agents.ts'] }),
    ],
    globalSetup: 'test/support/global-setup.ts',
  },
};
