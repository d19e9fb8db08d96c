import { isWithin } from '../machine/paths.js';

/** What every program may need. There is no socket in these, unlike in /run, /var and /tmp. */
const SYSTEM_FOLDERS = [
  ...['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/libx32', '/etc'],
  ...['/nix/store', '/gnu/store'],
];

export const SYSTEM_PATHS = [
  ...SYSTEM_FOLDERS,
  // Runtimes size their heaps and their thread pools by these.
  ...['/sys/devices/system/cpu', '/sys/fs/cgroup'],
  // It is often a link into /run.
  '/etc/resolv.conf',
];

export const TEMPORARY_FOLDERS = ['/tmp', '/var/tmp'];

export function isSystem(path: string): boolean {
  return SYSTEM_FOLDERS.some((folder) => isWithin(path, folder));
}
