import { Problem, reasonOf } from '../domain/problem.js';
import { resolveSettings } from '../domain/settings/layers.js';
import { count, shortCommit } from '../domain/wording.js';
import { list as listActions } from './actions.js';
import { currentConfigFiles, type Context } from './context.js';
import { list as listProfiles, show as showProfile } from './profiles.js';

/** The first git whose `merge-tree` merges without a checkout. */
const OLDEST_GIT = '2.38';
const LOW_DISK_BYTES = 2 ** 30;

export interface Finding {
  name: string;
  /** With a warning, plans can still run: on another repository, or with less. */
  status: 'ok' | 'warning' | 'failed';
  detail: string;
  hint: string | null;
}

interface Check {
  name: string;
  severity: Exclude<Finding['status'], 'ok'>;
  /** Resolves to what it found, or rejects with a Problem. */
  run: (context: Context) => Promise<string>;
}

const CHECKS: Check[] = [
  { name: 'git', severity: 'failed', run: checkGit },
  { name: 'journal', severity: 'failed', run: checkJournal },
  { name: 'config', severity: 'failed', run: checkConfig },
  { name: 'machine', severity: 'warning', run: checkMachine },
  { name: 'sandbox', severity: 'warning', run: checkSandbox },
  { name: 'repository', severity: 'warning', run: checkRepository },
];

export async function doctor(context: Context): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const { name, severity, run } of CHECKS) {
    try {
      findings.push({ name, status: 'ok', detail: await run(context), hint: null });
    } catch (error) {
      const { message, hint } = reasonOf(error);
      findings.push({ name, status: severity, detail: message, hint });
    }
  }
  return findings;
}

export async function checkGit(context: Context): Promise<string> {
  const version = await context.gitVersion();
  if (version.localeCompare(OLDEST_GIT, 'en', { numeric: true }) >= 0) return version;
  const hint = `Install git ${OLDEST_GIT} or later.`;
  throw new Problem(
    'system_failed',
    `git ${version} is too old to merge without a checkout.`,
    hint,
  );
}

async function checkJournal({ services, home }: Context): Promise<string> {
  return `${count((await services.journal.summaries('plan')).length, 'plan')} in ${home}`;
}

async function checkConfig(context: Context): Promise<string> {
  const { automation } = resolveSettings(await (await currentConfigFiles(context)).levels());
  await listProfiles(context);
  await showProfile(context, automation.default_profile);
  return `valid, with ${count((await listActions(context)).length, 'action')}`;
}

async function checkMachine({ services: { machine }, home }: Context): Promise<string> {
  const gib = (bytes: number): string => `${(bytes / 2 ** 30).toFixed(1)} GiB`;
  const diskBytes = await machine.freeDiskBytes(home);
  const free = `${gib(machine.freeMemoryBytes())} of memory and ${gib(diskBytes)} of disk free`;
  const detail = `Node ${process.versions.node}, ${count(machine.cores, 'core')}, ${free}`;
  if (diskBytes >= LOW_DISK_BYTES) return detail;
  const hint = 'Workspaces need disk. Free some, or set CLEVERAGENTS_HOME to a larger one.';
  throw new Problem('system_failed', detail, hint);
}

async function checkSandbox(context: Context): Promise<string> {
  // A broken config has a finding of its own.
  const levels = await currentConfigFiles(context)
    .then((files) => files.levels())
    .catch(() => []);
  const report = await context.services.sandbox.report(resolveSettings(levels).sandbox);
  if (report.status !== 'unavailable') return report.message;
  throw new Problem('system_failed', report.message, report.hint);
}

async function checkRepository({ services, cwd }: Context): Promise<string> {
  const repository = await services.openRepository(cwd);
  const { base } = await repository.startingPoint(undefined);
  if (await repository.hasIdentity()) return `${repository.root} at ${shortCommit(base)}`;
  const message = 'git does not know who you are, so commits will be by "cleveragents".';
  throw new Problem('bad_input', message, 'Set user.name and user.email with git config.');
}
