export default { test: { include: ['test/**/*.test.ts'], testTimeout: 60_000, maxWorkers: 2 } };
