import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

import { triggerLearner } from './actors/habits/triggers.js';
import { trustLearner } from './actors/habits/trust.js';
import { Host } from './actors/host.js';
import type { Learner } from './actors/learners.js';
import { memoryLearner } from './actors/memory/learner.js';
import type { Services } from './actors/services.js';
import type { Fleet } from './actors/vm/fleet.js';
import type { Functions } from './domain/functions.js';
import { Problem } from './domain/problem.js';
import { packageFile } from './domain/product.js';
import { FairShare } from './domain/scheduling/fair-share.js';
import { resolveSettings } from './domain/settings/layers.js';
import * as actions from './operations/actions.js';
import * as config from './operations/config.js';
import type { Context } from './operations/context.js';
import { doctor } from './operations/doctor.js';
import * as events from './operations/events.js';
import * as invariants from './operations/invariants.js';
import * as memory from './operations/memory.js';
import * as nodes from './operations/nodes.js';
import { approve, reject, review } from './operations/plans/approving.js';
import { correct, previewCorrection } from './operations/plans/correcting.js';
import { create, link } from './operations/plans/creation.js';
import { diff } from './operations/plans/diffing.js';
import { decisions, explain } from './operations/plans/explaining.js';
import { dismiss, findings } from './operations/plans/findings.js';
import { dryRun } from './operations/plans/previewing.js';
import { prune } from './operations/plans/pruning.js';
import { logs, tree, watchTree } from './operations/plans/reading.js';
import { list, show } from './operations/plans/reports.js';
import { retry } from './operations/plans/retrying.js';
import { apply, execute, resume, run, start } from './operations/plans/running.js';
import { cancel, suspend } from './operations/plans/stopping.js';
import { handBack, take } from './operations/plans/taking.js';
import { undo } from './operations/plans/undoing.js';
import * as profiles from './operations/profiles.js';
import * as resources from './operations/resources.js';
import type { Gateway } from './operations/served/gateway.js';
import * as sessions from './operations/sessions.js';
import * as tokens from './operations/tokens.js';
import * as triggers from './operations/triggers/triggers.js';
import * as trust from './operations/trust.js';
import * as vm from './operations/vm.js';
import { openNodeFolder } from './services/cluster/node-folder.js';
import { chooseStores } from './services/cluster/stores.js';
import { ConfigFiles } from './services/config/config-files.js';
import { readEnvFiles } from './services/config/env-files.js';
import { Resources } from './services/config/resources.js';
import { readTasks } from './services/config/task-list.js';
import { Tokens } from './services/config/tokens.js';
import { Git } from './services/git/git.js';
import { Repository } from './services/git/repository.js';
import { scanImports } from './services/imports/imports.js';
import { startInBackground } from './services/machine/background.js';
import { shareCores } from './services/machine/cores.js';
import { childEnvironment, withoutNats, withoutToken } from './services/machine/environment.js';
import { homeOf } from './services/machine/home.js';
import { thisMachine, type Machine } from './services/machine/machine.js';
import { realPath } from './services/machine/real-path.js';
import { mcpConnector } from './services/mcp/connector.js';
import { memoryStore } from './services/memory/memory-store.js';
import type { MemoryProvider } from './services/memory/provider.js';
import { sdkModels } from './services/models/sdk-models.js';
import { acpAgents } from './services/outside-agents/acp-agents.js';
import { matchCode } from './services/patterns/code-patterns.js';
import { renderPrompt } from './services/prompts/prompts.js';
import { localSandbox } from './services/sandbox/local-sandbox.js';
import { localShell } from './services/shell/local-shell.js';
import { noEnclosure } from './services/shell/no-enclosure.js';
import { Takeovers } from './services/workspace/takeovers.js';
import { localWorkspaces } from './services/workspace/workspaces.js';

export interface RuntimeOptions extends Functions {
  /** Holds the journal, the workspaces and the user's config. Default: `$CLEVERAGENTS_HOME`. */
  home?: string;
  /** The folder whose repository is the default resource. */
  cwd?: string;
  /** The environment of git and of the plans' commands. */
  env?: NodeJS.ProcessEnv;
  /** A pino logger, which hears every event of the plans that are hosted here. */
  logger?: Services['logger'];
  /** Hears XState's own account of the actors that are hosted here. Nothing in it is redacted. */
  inspect?: Services['inspect'];
  /** Is told a plan's secrets before its actors start, so that `inspect` can withhold them. */
  onSecrets?: Services['onSecrets'];
  /** Hears what no journal can be told: that a NATS server is away or back, or a message set aside. */
  onNotice?: (message: string) => void;
  /** The cores, memory and disk that plans may count on. Default: all of this machine's. */
  machine?: Machine;
  /** The clock of trust, triggers and memory, in milliseconds. Default: `Date.now`. */
  now?: () => number;
  /** Keeps memory, in place of SQLite or of a cluster's servers. The program closes it. */
  memory?: MemoryProvider;
  /**
   * Stand-ins for what runs commands and what makes workspaces. The gate still judges each leaf.
   * @experimental Their interfaces may gain members in any release.
   */
  services?: Partial<Pick<Services, 'shell' | 'workspaces'>>;
}

const operations = {
  plans: {
    create,
    link,
    dryRun,
    run,
    start,
    execute,
    resume,
    retry,
    apply,
    suspend,
    cancel,
    undo,
    prune,
    list,
    show,
    tree,
    watchTree,
    diff,
    logs,
    review,
    approve,
    reject,
    decisions,
    explain,
    correct,
    previewCorrection,
    take,
    handBack,
    findings,
    dismiss,
  },
  sessions,
  profiles,
  actions,
  invariants,
  memory,
  resources,
  events,
  config,
  tokens,
  nodes,
  trust,
  triggers,
  vm,
};

const learners: Learner[] = [trustLearner, triggerLearner, memoryLearner];

type Bound<Group> = {
  [Name in keyof Group]: Group[Name] extends (context: Context, ...args: infer Args) => infer Result
    ? (...args: Args) => Result
    : never;
};

/** Everything that the product can do. The CLI is one of its callers. */
export type Runtime = {
  [Group in keyof typeof operations]: Bound<(typeof operations)[Group]>;
} & Bound<{ doctor: typeof doctor }> & {
    /** Snapshots and stops its VMs, and closes the journal. Let the operations that are under way end first. */
    close: () => Promise<void>;
  };

export function createRuntime(options: RuntimeOptions = {}): Runtime {
  return runtimeOn(wire(options));
}

/** The services as they were chosen, and the way to close them. */
interface Wiring {
  context: Context;
  close: () => Promise<void>;
}

/** It is apart from `wire` so that the simulator can put its own services in between. */
export function runtimeOn({ context, close }: Wiring): Runtime {
  const bind = <Group extends object>(group: Group): Bound<Group> =>
    Object.fromEntries(
      Object.entries(group).map(([name, operation]: [string, (context: Context) => unknown]) => [
        name,
        operation.bind(null, context),
      ]),
    ) as Bound<Group>;
  const groups = Object.entries(operations).map(([name, group]) => [name, bind(group)]);
  return { ...Object.fromEntries(groups), ...bind({ doctor }), close } as Runtime;
}

export type { CallResult } from './operations/served/calls.js';
export type { Counter } from './operations/served/counter.js';
export type { Gateway } from './operations/served/gateway.js';
export type { Offer } from './operations/served/offer.js';
export type { ViewResult } from './operations/viewing/views.js';

/** The same operations, for callers with rights. With `slots`, their plans are hosted in this process. */
export async function createGateway(options: RuntimeOptions, slots?: number): Promise<Gateway> {
  const { Gateway } = await import('./operations/served/gateway.js');
  const { context, close } = wire(options, slots === undefined ? undefined : new FairShare(slots));
  return new Gateway(context, options.onNotice ?? (() => undefined), close);
}

/** The token with which this user calls a server: that of the variable, or else the home's own. */
export async function findToken({ inHome }: { inHome: boolean }): Promise<string | null> {
  const { env } = process;
  const hasAny = inHome || Boolean(env.CLEVERAGENTS_TOKEN);
  return hasAny ? new Tokens(homeOf(process.cwd(), env), env).findOwn() : null;
}

export function wire(options: RuntimeOptions, slots?: FairShare): Wiring {
  const { cwd = process.cwd(), machine = thisMachine, logger, services: own = {} } = options;
  const { workers, validations, tools } = options;
  const env = childEnvironment(options.env ?? process.env);
  const home = homeOf(cwd, env, options.home);

  const stores = chooseStores({ home, cwd: resolve(cwd), env, say: options.onNotice });
  const memories = memoryStore(home, stores.cluster, options.memory);
  const vms = lazyFleet(home, env, options.onNotice);

  const servicesWith = (env: NodeJS.ProcessEnv, folder: string): Services => ({
    journal: stores.journal,
    bus: stores.bus,
    registers: stores.registers,
    cluster: stores.cluster,
    cwd: resolve(cwd),
    shell: own.shell ?? localShell,
    sandbox: localSandbox(home, env),
    vm: vms,
    models: sdkModels(env),
    memory: memories.open,
    builtInTools: async () => (await import('./services/tools/built-in.js')).builtInTools,
    functions: { workers, validations },
    ownTools: async () => (await import('./services/tools/own.js')).ownTools(tools),
    connectMcp: mcpConnector(env),
    offerTools: async (...args) => (await import('./services/mcp/endpoint.js')).offerTools(...args),
    openOutsideAgent: acpAgents(localShell, env),
    renderPrompt,
    workspaces: own.workspaces ?? localWorkspaces(join(folder, 'workspaces'), localShell, machine),
    machine,
    now: options.now ?? Date.now,
    cores: shareCores(machine.cores),
    slots,
    outside: { env, launcher: [], enclosure: noEnclosure },
    whereabouts: { home: env.HOME ?? homedir(), realPath },
    scanImports,
    matchCode,
    readTasks,
    readEnvFiles,
    openRepository: (folder) => Repository.open(folder, withoutToken(env)),
    logger,
    inspect: options.inspect,
    onSecrets: options.onSecrets,
  });
  // Only `notify` gets the login, since it may well call `agents`.
  const services = servicesWith(stores.mayBeCluster ? withoutNats(env) : env, home);
  services.outside.env = env;
  const command = packageFile('dist/cli/main.js');
  const hasOwnServices = Boolean(own.shell ?? own.workspaces ?? tools ?? options.memory);
  const context: Context = {
    home,
    cwd: resolve(cwd),
    services,
    hasOwnServices,
    host: new Host(services, learners),
    resources: new Resources(join(home, 'resources')),
    tokens: new Tokens(home, env),
    takeovers: new Takeovers(join(home, 'takeovers')),
    configFiles: (project) => new ConfigFiles(home, project),
    wouldConnect: stores.wouldConnect,
    gitVersion: () => new Git('/', env).version(),
    resumeInBackground: (id) => {
      if (hasOwnServices) {
        const message =
          "A background process would not have this program's own services and tools.";
        throw new Problem('bad_input', message, `Resume plan ${id} here, without \`detach\`.`);
      }
      // On a cluster, the folder tells which servers and which clone.
      return startInBackground([command, 'plan', 'resume', id], {
        cwd: stores.mayBeCluster ? resolve(cwd) : '/',
        env: { ...env, CLEVERAGENTS_HOME: home, CLEVERAGENTS_SERVER: undefined },
      });
    },
    async openNode() {
      const folder = await openNodeFolder(home);
      return { folder, services: servicesWith(withoutNats(env), folder.path) };
    },
  };
  return { context, close: () => vms.close().finally(memories.close).finally(stores.close) };
}

/** Nothing of the VM is loaded until a plan or the user asks for it. */
function lazyFleet(
  home: string,
  env: NodeJS.ProcessEnv,
  notice: RuntimeOptions['onNotice'] = () => undefined,
): Services['vm'] & { close: () => Promise<void> } {
  const folder = join(home, 'vm');
  const own = async () => resolveSettings([await new ConfigFiles(home, home).level('user')]).vm;
  const credentials = async () => (await own()).credentials;
  const open = async (): Promise<Fleet> => {
    const { Fleet } = await import('./actors/vm/fleet.js');
    const { LocalVms } = await import('./services/vm/local-vms.js');
    return new Fleet(new LocalVms({ folder, env, credentials }), notice, own);
  };
  let fleet: Promise<Fleet> | undefined;
  return {
    hasImage: () => existsSync(join(folder, 'image.json')),
    fleet: () => (fleet ??= open()),
    async close() {
      const opened = fleet;
      fleet = undefined;
      await (await opened)?.close();
    },
  };
}
