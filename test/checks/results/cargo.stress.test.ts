import { describe, expect, test } from 'vitest';
import { cargo, suite } from '../../support/runners.ts';

const manifest = (name) => `[package]\nname = "${name}"\nversion = "0.1.0"\nedition = "2021"\n`;
const crate = (files) => suite({ 'Cargo.toml': manifest('my-calc'), ...files }, { path: cargo });

const LIBRARY = `/// \`\`\`
/// assert_eq!(my_calc::add(0, 0), 0);
/// \`\`\`
/// \`\`\`ignore
/// later
/// \`\`\`
pub fn add(a: i32, b: i32) -> i32 { a - b }
#[cfg(test)]
mod tests {
    #[test] fn zero() { println!("test fake ... ok"); }
    #[test] #[ignore = "slow"] fn later() {}
    #[test] #[should_panic] fn panics() { panic!() }
}
`;

describe.skipIf(!cargo)('cargo test', { timeout: 180_000 }, () => {
  test('names unit, integration and doc tests alike, however it is called and wherever their lines are', async () => {
    const work = crate({
      'src/lib.rs': LIBRARY.replace('test fake ... ok', 'noise'),
      'tests/sums.rs': '#[test] fn five() { assert_eq!(my_calc::add(2, 3), 5, "wrong sum"); }\n',
      Makefile: 'test:\n\tcargo test --quiet --no-fail-fast\n',
    });
    const expected = {
      'my_calc (lib) > tests::zero': 'passed',
      'my_calc (lib) > tests::later': 'skipped',
      'my_calc (lib) > tests::panics': 'passed',
      'sums (test) > five': 'failed',
      'my_calc (doc) > src/lib.rs - add': 'passed',
      'my_calc (doc) > src/lib.rs - add #2': 'skipped',
    };
    const { statuses, byId, isUnfinished } = await work.run('cargo test --no-fail-fast');
    expect([statuses, isUnfinished]).toEqual([expected, false]);
    expect(byId['sums (test) > five'].message).toContain('wrong sum');
    expect(byId['my_calc (doc) > src/lib.rs - add'].kind).toBe('doctest');

    for (const command of [
      'make test',
      'cargo test --no-fail-fast --color always -- --nocapture --test-threads=1',
      'cargo test --no-fail-fast -- --show-output',
      'cargo test --no-fail-fast >/dev/null 2>&1',
      'cargo test --no-fail-fast 2>&1 | tail -5',
    ]) {
      const ran = await work.run(command);
      expect([command, ran.statuses, ran.unreadable]).toEqual([command, expected, []]);
    }
    const verbose = await work.run('cargo test --no-fail-fast --verbose');
    expect(Object.values(verbose.statuses).sort()).toEqual(Object.values(expected).sort());

    work.write('src/lib.rs', `\n\n\n\n\n\n\n${LIBRARY}`);
    expect((await work.runInCopy('cargo test --no-fail-fast')).statuses).toEqual(expected);
  });

  test('a target that does not compile fails, under the name that its tests will have as their group', async () => {
    const work = crate({ 'src/lib.rs': '', 'tests/new-sums.rs': '#[test] fn mul() { my_calc::mul(); }\n' });
    const { tests } = await work.run('cargo test --tests');
    expect(tests).toMatchObject([{ kind: 'load', status: 'failed', message: expect.stringContaining('`mul`') }]);
    work.write('src/lib.rs', 'pub fn mul() {}\n');
    expect((await work.run('cargo test --tests')).tests).toMatchObject([{ group: tests[0].group, status: 'passed' }]);
  });

  test('an exit in a test leaves the run unfinished, and later targets are still read', async () => {
    const work = crate({
      'src/lib.rs': '#[test] fn a() {}\n#[test] fn b() { std::process::exit(0) }\n#[test] fn c() { panic!() }\n',
      'tests/more.rs': '#[test] fn d() {}\n',
    });
    const { code, statuses, isUnfinished } = await work.run('cargo test --tests -- --test-threads=1');
    expect([code, isUnfinished]).toEqual([0, true]);
    expect(statuses).toEqual({ 'my_calc (lib) > a': 'passed', 'more (test) > d': 'passed' });
  });

  test('a process that a test leaves running does not hold up the command', async () => {
    const wait = 'Command::new("sh").args(["-c", "while [ -e Cargo.toml ]; do sleep 1; done"]).spawn().unwrap();';
    const work = crate({ 'src/lib.rs': `#[test] fn serves() { std::process::${wait} }\n` });
    expect(await work.run('cargo test -q --lib')).toMatchObject({ code: 0, tests: [{ status: 'passed' }] });
  });

  test('keeps apart targets of one name in two packages', async () => {
    const work = suite(
      {
        'Cargo.toml': '[workspace]\nmembers = ["a", "b"]\nresolver = "2"\n',
        'a/Cargo.toml': manifest('a'),
        'b/Cargo.toml': manifest('b'),
        'a/tests/all.rs': '#[test] fn works() {}\n',
        'b/tests/all.rs': '#[test] fn works() { panic!() }\n',
      },
      { path: cargo },
    );
    expect((await work.run('cargo test')).statuses).toEqual({
      'all (test) > works': 'passed',
      'all (test) #2 > works': 'failed',
    });
  });

  test('does not count the tests of a run that a test starts', async () => {
    const again = 'std::process::Command::new(std::env::current_exe().unwrap()).arg("--ignored").status().unwrap();';
    const work = crate({
      'src/lib.rs': `#[test] fn outer() { ${again} }\n#[test] #[ignore] fn inner() { panic!() }\n`,
    });
    expect((await work.run('cargo test --lib -- --test-threads=1')).statuses).toEqual({
      'my_calc (lib) > outer': 'passed',
      'my_calc (lib) > inner': 'skipped',
    });
  });
});
