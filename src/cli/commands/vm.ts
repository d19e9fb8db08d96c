import type { Command } from 'commander';

import { minuteOf } from '../../domain/wording.js';
import type { VmSummary } from '../../index.js';
import { define, group } from '../define.js';
import { printNotice } from '../output.js';
import { untilStopped } from '../stopping.js';
import { oneLine } from '../text/paint.js';
import { table } from '../text/table.js';

const STOPPING = { drain: 'Stopping after this step.', halt: 'Once more, and it ends at once.' };

export function addVmCommands(program: Command): void {
  const vm = group(program, 'vm', "Keep commands off this machine's kernel", 'agents vm build git');

  define<[string[]]>(vm, {
    usage: 'build [packages...]',
    description:
      "Make the image from Debian's base system and these packages. VMs then start afresh",
    example: 'agents vm build git openssh-client nodejs',
    run: ({ runtime, output, args: [packages] }) =>
      untilStopped(STOPPING, async ({ drain: signal }) => {
        output.result(
          await runtime.vm.build({ packages, signal, onProgress: printNotice }),
          ({ id, kernel }) =>
            `Built image ${id}, with Linux ${kernel}.\n` +
            'The commands of an agent that has not earned trust now run in a VM. For all commands: --set vm.use=always',
        );
      }),
  });

  define(vm, {
    usage: 'list',
    description: 'List the VMs, one for each user, and their snapshots',
    example: 'agents vm list',
    async run({ runtime, output }) {
      output.result(await runtime.vm.list(), vmTable);
    },
  });

  define<[string | undefined]>(vm, {
    usage: 'stop [user]',
    description: "Snapshot and stop your VM, or that of one of your server's users",
    example: 'agents vm stop',
    async run({ runtime, output, args: [user] }) {
      output.result(await runtime.vm.stop(user, { onProgress: printNotice }), (one) =>
        oneLine(`The VM of ${one.user} is stopped.`),
      );
    },
  });

  define<[string | undefined]>(vm, {
    usage: 'reset [user]',
    description: 'Stop it and delete its snapshot, with all that was installed in it',
    example: 'agents vm reset',
    async run({ runtime, output, args: [user] }) {
      output.result(await runtime.vm.reset(user, { onProgress: printNotice }), (one) =>
        oneLine(`The VM of ${one.user} will start afresh.`),
      );
    },
  });
}

function vmTable(vms: readonly VmSummary[]): string {
  const rows = vms.map(({ user, state, pid, snapshot }) => [
    user,
    pid === null ? state : `${state} in process ${pid}`,
    ...(snapshot
      ? [
          snapshot.id,
          `${minuteOf(snapshot.taken_at)} UTC`,
          `${Math.round(snapshot.bytes / 2 ** 20)} MiB`,
        ]
      : ['-', '-', '-']),
  ]);
  return table(
    ['USER', 'STATE', 'SNAPSHOT', 'TAKEN', 'SIZE'],
    rows,
    'No VMs. One starts when a plan needs it.',
  );
}
