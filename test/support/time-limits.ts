// For tests in which something must happen within a real time limit, although a busy machine may be slow.
//
// Such a test takes the option `TIMED`, and gets its limits from `limit`. If it fails, it is tried again with limits that are four,
// and then sixteen times as long. Slowness passes a later try, and a fault fails all three.
import { TestRunner } from 'vitest';

export const TIMED = { retry: 2, timeout: 300_000 };

export const limit = (shortest) => shortest * 4 ** (TestRunner.getCurrentTest().result.retryCount ?? 0);
