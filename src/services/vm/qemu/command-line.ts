import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { IMAGE_FILES } from '../image/image.js';
import type { Blueprint } from '../provider.js';

/** The descriptors that QEMU inherits, after its output. */
export const DESCRIPTORS = { monitor: 3, agent: 4, memory: 5 } as const;
export const INITRD = 'initrd';

export interface Launch extends Omit<Blueprint, 'accelerator'> {
  hasKvm: boolean;
  purpose: 'work' | 'build' | 'probe' | 'restore';
}

const SECCOMP = 'on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny';

export function argumentsFor(launch: Launch): string[] {
  const { image, disk, hasKvm, purpose } = launch;
  const drive = (id: string, path: string, access: string): string[] => [
    // In QEMU's options a comma is doubled.
    ...['-drive', `id=${id},if=none,format=raw,${access},file=${path.replaceAll(',', ',,')}`],
    ...['-device', `virtio-blk-device,drive=${id}`],
  ];
  const writable = 'cache=unsafe,discard=unmap,werror=report';
  return [
    ...['-nodefaults', '-no-user-config', '-no-reboot', '-display', 'none', '-sandbox', SECCOMP],
    ...['-machine', 'microvm,rtc=on', '-m', String(launch.memory_mb), '-smp', String(launch.cores)],
    ...(hasKvm ? ['-accel', 'kvm', '-cpu', 'host'] : ['-accel', 'tcg', '-cpu', 'Nehalem,+rdrand']),
    ...['-kernel', join(image, IMAGE_FILES.kernel), '-append', kernelOptions(launch)],
    ...(purpose === 'restore'
      ? ['-S', '-incoming', `fd:${DESCRIPTORS.memory}`]
      : ['-initrd', INITRD]),
    ...['-serial', 'stdio', '-chardev', `socket,id=monitor,fd=${DESCRIPTORS.monitor}`],
    ...['-mon', 'chardev=monitor,mode=control'],
    ...drive(
      'image',
      join(image, IMAGE_FILES.root),
      purpose === 'build' ? writable : 'readonly=on',
    ),
    ...(disk === null ? [] : drive('space', disk, writable)),
    ...['-device', 'virtio-serial-device,max_ports=2'],
    ...[
      '-chardev',
      `socket,id=agent,fd=${DESCRIPTORS.agent}`,
      '-device',
      'virtserialport,chardev=agent',
    ],
    // The card is always there, so that one snapshot serves with the network and without.
    ...['-netdev', `user,id=net,ipv6=off,restrict=${launch.network ? 'off' : 'on'}`],
    ...['-device', 'virtio-net-device,netdev=net'],
  ];
}

function kernelOptions({ hasKvm, purpose }: Launch): string {
  const always = `console=ttyS0 quiet panic=-1 reboot=t pci=off cryptomgr.notests purpose=${purpose}`;
  // An emulated processor does not speculate, and on a busy host its clock cannot be calibrated.
  // Code at a random address would be translated anew for each process.
  const emulated = `mitigations=off norandmaps no_timer_check tsc=reliable tsc_early_khz=${counterKhz()}`;
  // These guard a kernel against its own users, or account for them. A guest has only root.
  const lean = 'init_on_alloc=0 hardened_usercopy=off randomize_kstack_offset=off lsm=capability';
  const quiet = 'audit=0 cgroup_disable=memory,pressure preempt=none rcupdate.rcu_expedited=1';
  return hasKvm ? always : [always, emulated, lean, quiet, 'nowatchdog'].join(' ');
}

/** An emulated guest reads the host's time stamp counter. BogoMIPS are twice its MHz. */
function counterKhz(): number {
  const [, bogomips = 4000] =
    /^bogomips\s*: ([\d.]+)/m.exec(readFileSync('/proc/cpuinfo', 'utf8')) ?? [];
  return Math.round(Number(bogomips) * 500);
}
