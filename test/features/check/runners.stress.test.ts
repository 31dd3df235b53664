// The results of Cargo as a whole run uses them.
import { expect, test } from 'vitest';
import { cargo, repository } from '../../support/checked-work.ts';

test.skipIf(!cargo)('mending a library that did not compile, and has no tests of its own, is proved', async () => {
  const files = {
    '.gitignore': 'target\nCargo.lock\n',
    'Cargo.toml': '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
    'src/lib.rs': 'pub fn one() -> i32 { missing }\n',
    'tests/all.rs': '#[test]\nfn one() { assert_eq!(calc::one(), 1); }\n',
  };
  const work = repository(files, 'cargo test --quiet --tests', { path: cargo });
  const { ending, report } = await work.job(["sed -i 's/missing/1/' src/lib.rs"]);
  expect([ending, report.proof.tests]).toEqual(['done answered', ['all (test) > one']]);
});
