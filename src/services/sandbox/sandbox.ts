import type { Reason } from '../../domain/problem.js';
import type { SandboxSettings, SandboxStatus } from '../../domain/settings/sandbox.js';
import type { Repository } from '../git/repository.js';
import type { Enclosure } from '../shell/shell.js';

type SandboxReport =
  | { status: 'on' | 'off'; message: string }
  | ({ status: 'unavailable' } & Pick<Reason, 'message' | 'hint'>);

/** Keeps a plan's commands from the rest of the machine. docs/sandbox.md says how far. */
export interface Sandbox {
  status(settings: SandboxSettings): Promise<SandboxStatus>;
  /** The status, in words for the user. */
  report(settings: SandboxSettings): Promise<SandboxReport>;
  /** Works out what a plan's commands may reach. Unless the status is `on`, that is everything. */
  open(repository: Repository, settings: SandboxSettings): Promise<Enclosure>;
}
