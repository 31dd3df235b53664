const PACKED = 'test/packed.test.ts';

export default {
  test: {
    projects: [
      {
        test: {
          name: 'cluster',
          include: ['test/*.test.ts'],
          exclude: [PACKED],
          globalSetup: 'test/servers.ts',
          testTimeout: 300_000,
          hookTimeout: 120_000,
          maxWorkers: 2,
          isolate: false,
        },
      },
      // Packing builds Longrein anew, so no other test may be running it meanwhile.
      { test: { name: 'packed', include: [PACKED], hookTimeout: 120_000, sequence: { groupOrder: 1 } } },
    ],
  },
};
