// The `profile` commands and `strategies`: read and manage tuned profiles, A/B tests and the record of strategies.

import { resolve } from 'node:path';
import { dataDirectory } from '../../settings/folders.ts';
import { evaluateAbTest, formatAbTestStatus, startAbTest, stopAbTest } from '../../tuning/ab-test.ts';
import { rankStrategies } from '../../tuning/bandit.ts';
import { approveModule, isModuleApproved, moduleDigest, requireApprovedModule } from '../../tuning/modules.ts';
import { readOutcomes } from '../../tuning/outcomes.ts';
import type { Profile } from '../../tuning/profile.ts';
import {
  DEFAULT_PROFILE,
  isProfileFile,
  listProfileNames,
  loadProfile,
  type ProfileHistory,
  readProfileHistory,
  requireProfileHistory,
  updateProfileHistory,
} from '../../tuning/profile-store.ts';
import { formatPercent, formatPValue } from '../../tuning/statistics.ts';
import { describeTaskClass, STRATEGIES, type TaskClass } from '../../tuning/strategies.ts';
import { UsageError } from '../../util/errors.ts';
import { formatNumber, formatTable } from '../../util/text.ts';
import { parseWholeNumber } from '../flags.ts';
import { print, printJson, printStderr } from '../output.ts';

type JsonFlag = { json?: boolean };

const home = dataDirectory(process.env);
const withoutVersion = (wanted: string): string => wanted.replace(/@\d+$/, '');
const findHistory = (wanted: string): ProfileHistory | undefined =>
  isProfileFile(wanted) || wanted.toLowerCase() === DEFAULT_PROFILE
    ? undefined
    : requireProfileHistory(home, withoutVersion(wanted));

export function listCommand({ json }: JsonFlag): void {
  const all = listProfileNames(home).map((name) => ({ name, ...readProfileHistory(home, name) }));
  const rows = all.map(({ name, current, versions, proposals }) =>
    [name, current, versions.length, proposals.length].map(String),
  );
  if (json) for (const { name, current, versions, proposals } of all) printJson({ name, current, versions, proposals });
  else if (all.length) print(formatTable([['PROFILE', 'CURRENT', 'VERSIONS', 'PROPOSALS'], ...rows]));
  else printStderr('There are no profiles yet. "longrein evolve SUITE" makes one.');
}

/** Prints the profile as YAML that `--profile FILE` can read, with its history in comments. */
export async function showCommand(wanted: string): Promise<void> {
  const { stringify } = (await import('yaml')).default;
  const { name, profile } = await loadProfile(home, wanted, resolve);
  const { current, versions = [], proposals = [] } = findHistory(wanted) ?? {};
  const approvalHint = ({ module }: Profile): string[] =>
    module && !isModuleApproved(home, module)
      ? [
          `Its code would run with all your rights. To allow that: longrein profile approve ${wanted} ${moduleDigest(module).slice(0, 8)}`,
        ]
      : [];
  const comments = [
    ...approvalHint(profile),
    ...versions.flatMap(({ why, at, evidence: { suite, model, against, tasks, before, after, p, id } }, index) => [
      `Version ${index + 1}${index + 1 === current ? ' (current)' : ''}, ${at.slice(0, 10)}: ${why}`,
      `  ${formatPercent(after)} against ${formatPercent(before)} for ${against}, on ${tasks} held-out tasks of ${suite} with ${model}; ${formatPValue(p)}; run ${id.split(' ')[0]}`,
    ]),
    ...proposals.flatMap(({ why, changes }) => [
      '',
      `Proposed: ${why}`,
      stringify(changes, { lineWidth: 0 }).trimEnd(),
      ...approvalHint(changes),
    ]),
  ];
  print(
    [
      `# ${name}`,
      stringify(profile, { lineWidth: 0 }).trimEnd(),
      ...comments.map((text) => text.replace(/^/gm, '# ')),
    ].join('\n'),
  );
}

export function rollbackCommand(name: string, flags: { to?: string }): void {
  const { current, versions } = requireProfileHistory(home, name);
  const earlier = Number(versions[current - 1]?.evidence.against.split('@')[1] ?? -1);
  const to = flags.to === undefined ? earlier : parseWholeNumber('--to', flags.to);
  if (to < 0 || to > versions.length)
    throw new UsageError(`The profile ${name} is at version ${current}, and has versions 0 to ${versions.length}.`);
  updateProfileHistory(home, name, (history) => Object.assign(history, { current: to }));
  printStderr(
    `The profile ${name} is now version ${to}${to ? '' : ', the defaults'}. --to ${current} takes that back.`,
  );
}

/** `id` is the start of the module's digest, so the approval holds only for the code that the user has read. */
export async function approveCommand(wanted: string, id: string): Promise<void> {
  const { profile } = await loadProfile(home, wanted, resolve);
  const sources = [profile, ...(findHistory(wanted)?.proposals.map(({ changes }) => changes) ?? [])];
  const found = sources.find(({ module }) => module && id.length >= 8 && moduleDigest(module).startsWith(id));
  if (!found?.module)
    throw new UsageError(`${wanted} has no code with that id. "longrein profile show ${wanted}" gives it.`);
  approveModule(home, found.module);
  printStderr(found === profile ? 'Approved.' : 'Approved. The next "longrein evolve" of this profile tries it.');
}

export async function abTestCommand(names: string[], flags: JsonFlag & { stop?: boolean }): Promise<void> {
  if (flags.stop) {
    stopAbTest(home);
    return printStderr('No more runs are split.');
  }
  const abTest = evaluateAbTest(home);
  if (!names.length) {
    if (flags.json) return printJson(abTest ?? null);
    return abTest
      ? print(formatAbTestStatus(abTest))
      : printStderr('There is no A/B. To start one: longrein profile ab default evolved');
  }
  const [a, b, ...more] = await Promise.all(names.map((name) => loadProfile(home, name, resolve)));
  if (!a || !b || more.length || a.name === b.name) throw new UsageError('Name two different profiles.');
  if (abTest && !abTest.winner) throw new UsageError('An A/B is under way. End it first, with --stop.');
  for (const { name, profile } of [a, b])
    if (profile.module) requireApprovedModule(home, moduleDigest(profile.module), name);
  startAbTest(home, [a.name, b.name]);
  printStderr(
    `Each run with --verify and no --profile now gets ${a.name} or ${b.name} at random, until one is known to be better.`,
  );
}

export function strategiesCommand({ json }: JsonFlag): void {
  const outcomes = readOutcomes(home).filter(({ strategy }) => strategy);
  const taskClasses = new Map(outcomes.map(({ kind, size }) => [`${kind} ${size}`, { kind, size } as TaskClass]));
  const lines = [...taskClasses.values()].flatMap((taskClass) =>
    rankStrategies(taskClass, outcomes).map(({ strategy, runs, passed, weight }, index) => ({
      ...taskClass,
      strategy,
      runs,
      passed,
      tokens: Math.round(weight),
      isNext: !index,
    })),
  );
  if (json) {
    lines.forEach(printJson);
    return;
  }
  const rows = lines.map(({ strategy, runs, passed, tokens, isNext, ...nature }) => [
    describeTaskClass(nature),
    strategy,
    `${passed} of ${runs}`,
    runs ? formatNumber(tokens) : '-',
    isNext ? 'next' : '',
  ]);
  print(formatTable(Object.entries(STRATEGIES).map(([name, { about }]) => [name, about])));
  print(
    rows.length
      ? `\n${formatTable([['TASK', 'STRATEGY', 'PASSED', 'TOKENS', 'AUTO'], ...rows])}`
      : '\nThere is no record yet. Runs with --strategy and --verify make it.',
  );
}
