import { mismatchIn } from '../domain/cluster/roll-call.js';
import { sum } from '../domain/collections.js';
import { Problem, reasonOf } from '../domain/problem.js';
import { resolveSettings } from '../domain/settings/layers.js';
import { capDaysIn } from '../domain/settings/trust.js';
import { count, listSome, shortCommit } from '../domain/wording.js';
import type { Cluster } from '../services/cluster/cluster.js';
import { list as listActions } from './actions.js';
import { auditJournal } from './audit.js';
import { currentConfigFiles, currentSettings, type Context } from './context.js';
import { list as listProfiles, show as showProfile } from './profiles.js';
import { checkVm } from './vm-upkeep.js';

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
  /** Resolves to what it found, or to null where it does not apply, or rejects with a Problem. */
  run: (context: Context) => Promise<string | null>;
}

const CHECKS: Check[] = [
  { name: 'git', severity: 'failed', run: checkGit },
  { name: 'journal', severity: 'failed', run: checkJournal },
  { name: 'nodes', severity: 'warning', run: checkNodes },
  { name: 'messages', severity: 'warning', run: checkMessages },
  { name: 'config', severity: 'failed', run: checkConfig },
  { name: 'machine', severity: 'warning', run: checkMachine },
  { name: 'sandbox', severity: 'warning', run: checkSandbox },
  { name: 'vm', severity: 'warning', run: checkVm },
  { name: 'repository', severity: 'warning', run: checkRepository },
];

export async function doctor(context: Context): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const { name, severity, run } of CHECKS) {
    try {
      const detail = await run(context);
      if (detail !== null) findings.push({ name, status: 'ok', detail, hint: null });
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

async function checkJournal(context: Context): Promise<string> {
  const { services, home } = context;
  await auditJournal(context);
  const plans = count((await services.journal.summaries('plan')).length, 'plan');
  const cluster = await services.cluster();
  if (!cluster) return `${plans} in ${home}`;
  const { version, replicas } = await cluster.health();
  return `${plans} on NATS ${version} at ${cluster.where}, in ${count(replicas, 'copy', 'copies')}`;
}

/** A cluster that cannot be reached has its finding with the journal. */
const reachedCluster = ({ services }: Context): Promise<Cluster | null> =>
  services.cluster().catch(() => null);

async function checkNodes(context: Context): Promise<string | null> {
  const nodes = await (await reachedCluster(context))?.exchange.rollCall();
  if (!nodes) return null;
  if (nodes.length === 0)
    throw new Problem(
      'system_failed',
      'none is listening.',
      'Start one on any machine: agents node',
    );
  const mismatch = mismatchIn(nodes);
  if (mismatch) throw new Problem('system_failed', mismatch.message, mismatch.hint);
  const slots = `${sum(nodes, ({ busy }) => busy)} of ${count(
    sum(nodes, (node) => node.slots),
    'slot',
  )}`;
  return `${listSome(nodes.map(({ name }) => name).sort())}, with ${slots} in use`;
}

async function checkMessages(context: Context): Promise<string | null> {
  const unreadable = (await (await reachedCluster(context))?.health())?.unreadable;
  if (!unreadable?.count) return null;
  throw new Problem(
    'system_failed',
    `${count(unreadable.count, 'unreadable one')} set aside${unreadable.last ? `, the last ${unreadable.last}` : ''}.`,
    'They block nothing. They are in the stream AGENTS_UNREADABLE, which can be purged.',
  );
}

async function checkConfig(context: Context): Promise<string> {
  const { automation, memory, models } = await currentSettings(context);
  capDaysIn(context.services.outside.env);
  if (memory.embedding_model !== undefined)
    await context.services.models.openEmbedder(memory.embedding_model, models);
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
