import type { Command, Option } from 'commander';

import { Problem } from '../domain/problem.js';
import type { Reader } from '../reader.js';
import type { Runtime, RuntimeOptions } from '../runtime.js';
import type { RunningInspector } from '../server/inspector/inspector.js';
import { awaitReader, checkInspectable, inspectorFor, type InspectFlags } from './inspecting.js';
import { Output, printNotice, SPECIAL_FORMATS, type Format } from './output.js';
import type { Anywhere } from './remote/remote-runtime.js';
import { suggestAfter } from './suggesting.js';

/** What a command works with. `args` and `flags` have the shapes that its definition gives them. */
export interface Call<Args, Flags, Operations = Runtime> {
  runtime: Operations;
  output: Output;
  args: Args;
  flags: Flags;
}

export interface Definition<Args, Flags, Operations = Runtime> {
  /** The name and the arguments, as in `diff <id> [subplan]`. */
  usage: string;
  description: string;
  example: string;
  options?: Option[];
  run: (call: Call<Args, Flags, Operations>) => Promise<void>;
}

/** The options that every command takes. */
interface Globals {
  format: Format;
  verbose?: true;
  server?: URL | false;
  /** Where the command takes `--inspect`, and was given it. */
  inspector?: RunningInspector;
}

type Opener<Operations> = (globals: Globals) => Promise<Operations>;

/** A command that works on this machine alone. */
export function define<Args = [], Flags = object>(
  parent: Command,
  definition: Definition<Args, Flags>,
): void {
  refuseServer(defineOn(parent, definition, openRuntime));
}

/** A command that `--server` can send elsewhere. */
export function defineAnywhere<Args = [], Flags = object>(
  parent: Command,
  definition: Definition<Args, Flags, Anywhere>,
): void {
  defineOn(parent, definition, openAnywhere).hook('preAction', (command) =>
    checkInspectable(command.optsWithGlobals()),
  );
}

/** One of those that needs only the reports which the journal has cached, but for its `markdown`. */
export function defineReading<Args = []>(
  parent: Command,
  definition: Definition<Args, object, Reader> & {
    markdown?: Definition<Args, object, Anywhere>['run'];
  },
): void {
  const run: typeof definition.run = (call) =>
    call.output.format === 'markdown' && definition.markdown
      ? definition.markdown(call as Call<Args, object, Anywhere>)
      : definition.run(call);
  defineOn(parent, { ...definition, run }, async (globals) => {
    const isCached = !globals.server && globals.format !== 'markdown';
    const reader = isCached ? (await import('../reader.js')).createReader() : null;
    return reader ?? openAnywhere(globals);
  });
}

/** A command that opens a runtime of its own kind, and gets the options for that. */
export function defineOnOptions<Flags, Args = []>(
  parent: Command,
  definition: Definition<Args, Flags, RuntimeOptions>,
): void {
  refuseServer(defineOn(parent, definition, runtimeOptions));
}

async function runtimeOptions({ verbose, inspector }: Globals): Promise<RuntimeOptions> {
  const logger = verbose && (await import('pino')).pino({ level: 'debug' }, process.stderr);
  return { logger, onNotice: printNotice, ...inspector?.options };
}

/** Loaded late, so that `--help` stays quick. */
async function openRuntime(globals: Globals): Promise<Runtime> {
  if (globals.inspector) await awaitReader(globals.inspector);
  return (await import('../runtime.js')).createRuntime(await runtimeOptions(globals));
}

async function openAnywhere(globals: Globals): Promise<Anywhere> {
  if (!globals.server) return openRuntime(globals);
  return (await import('./remote/remote-runtime.js')).remoteRuntime(globals.server);
}

/** A server's plans go by its own of these, so someone who works through one could be misled. */
const KEPT_BY_SERVER = ['memory', 'action', 'invariant', 'profile', 'resource', 'config'];

/** The variable is for the commands that can use it. The flag is meant for this one. */
function refuseServer(command: Command): void {
  command.hook('preAction', () => {
    const { server } = command.optsWithGlobals<Globals>();
    if (!server) return;
    const { parent } = command;
    const name = (parent?.parent ? parent : command).name();
    const message = `\`agents ${name}\` does not work through a server.`;
    const advice = `Type it where the server is${name === 'memory' ? ', with --user NAME' : ''}.`;
    if (command.getOptionValueSourceWithGlobals('server') === 'cli') {
      const hint = `${advice} --server is for \`run\`, \`plan\`, \`session\`, \`events\`, \`trust\` and \`trigger\`.`;
      throw new Problem('bad_input', message, hint);
    }
    if (KEPT_BY_SERVER.includes(name))
      printNotice(`${message} It acts here, and not on CLEVERAGENTS_SERVER. ${advice}`);
  });
}

function defineOn<Args, Flags, Operations extends object>(
  parent: Command,
  { usage, description, example, options = [], run }: Definition<Args, Flags, Operations>,
  open: Opener<Operations & Partial<Pick<Anywhere, 'close' | 'triggers'>>>,
): Command {
  const command = withExample(parent.command(usage).description(description), example);
  for (const option of options) command.addOption(option);
  return command.action(async () => {
    const globals = command.optsWithGlobals<Globals & InspectFlags>();
    checkFormat(globals.format, `${parent.name()} ${command.name()}`);
    const inspector = await inspectorFor(globals);
    try {
      const runtime = await open({ ...globals, inspector });
      const [args, flags] = [command.processedArgs as Args, command.opts() as Flags];
      const output = new Output(globals.format);
      await run({ runtime, output, args, flags })
        .then(() => suggestAfter(command, runtime))
        .finally(runtime.close);
    } finally {
      await inspector?.close();
    }
  });
}

function checkFormat(format: Format, command: string): void {
  if (format === 'text' || format === 'json' || SPECIAL_FORMATS[format] === command) return;
  const hint = `It is for: agents ${SPECIAL_FORMATS[format]} ID --format ${format}`;
  throw new Problem('bad_input', `This command has no format "${format}".`, hint);
}

export function group(
  parent: Command,
  name: string,
  description: string,
  example: string,
): Command {
  return withExample(parent.command(name).description(description), example);
}

export function withExample(command: Command, example: string): Command {
  return command.addHelpText('after', `\nExample:\n  ${example}`);
}
