import { isDiskFull, messageOf } from '../../domain/problem.js';
import { planRefs } from '../../domain/refs.js';
import type { LandingResult } from '../../domain/work.js';
import type { Git } from './git.js';
import { tipOf } from './refs.js';

/**
 * The plan's ref that keeps a landing's commit alive also permits the landing. The journal's fence
 * cannot stop a host that hangs between its intent and the move, and wakes once it has been
 * replaced. So the move checks this ref, and whoever gives a landing up first takes it away.
 */
export class Permit {
  readonly #ref: string;

  constructor(
    private readonly git: Git,
    private readonly planId: string,
    private readonly commit: string,
  ) {
    this.#ref = `${planRefs(planId)}/landing`;
  }

  /** Makes `updates`, which are commands of `git update-ref --stdin`, all or none. Null means all. */
  async move(updates: readonly string[]): Promise<LandingResult | null> {
    const lines = ['start', `verify ${this.#ref} ${this.commit}`, ...updates, 'commit', ''];
    try {
      const args = ['update-ref', '-m', `agents: plan ${this.planId}`, '--stdin'];
      await this.git.run(args, { input: lines.join('\n') });
      return null;
    } catch (error) {
      if (isDiskFull(error)) throw error;
      if (!(await this.#holds())) return { kind: 'missed' };
      return { kind: 'blocked', obstacle: messageOf(error).replace(/\n.*/s, '') };
    }
  }

  async grant(): Promise<void> {
    await this.git.run(['update-ref', this.#ref, this.commit]);
  }

  async withdraw(): Promise<void> {
    // To move it takes no lock that the user's own git might hold, as to delete it would.
    const args = ['update-ref', this.#ref, `${this.commit}^`, this.commit];
    await this.git.run(args).catch(async (error: unknown) => {
      if (await this.#holds()) throw error;
    });
  }

  async #holds(): Promise<boolean> {
    return (await tipOf(this.git, this.#ref)) === this.commit;
  }
}
