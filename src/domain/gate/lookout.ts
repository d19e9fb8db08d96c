import { objectionsToTool } from '../prevention/calls.js';
import type { PlanExcerpt } from '../records/excerpt.js';
import type { SandboxStatus } from '../settings/sandbox.js';
import { readLine, type ShellLine } from '../shell/line.js';
import type { Leaf } from '../work.js';
import { Denylist, type Deed, type Whereabouts } from './denylist.js';
import { Policies } from './policy.js';
import { remedyForDenial } from './remedies.js';
import type { Request, Sighting } from './request.js';
import type { Violation } from './verdicts.js';

export interface Surroundings extends Whereabouts {
  sandbox: SandboxStatus;
  /** An image for VMs is built. */
  hasImage?: boolean;
}

/** The part of the gate that depends on the machine where an action would run, and on no history. */
export class Lookout {
  readonly policies: Policies;
  readonly #denylist: Denylist;
  /** The user's commands, which are few and are judged for every leaf. */
  readonly #lines = new Map<string, ShellLine>();

  constructor(
    private readonly plan: Pick<PlanExcerpt, 'id' | 'status'>,
    protected readonly surroundings: Surroundings,
  ) {
    this.policies = new Policies(plan.status.config);
    this.#denylist = new Denylist(surroundings);
  }

  /** Its commands, parsed, if any rule will look at them. */
  linesOf({ leaf, tool, commands = [], isChosen = false }: Request): Deed['lines'] {
    const needsLines = isChosen || this.policies.for(leaf, tool ?? null).denials.length > 0;
    return needsLines ? commands.map((text) => ({ text, line: this.#read(text, isChosen) })) : [];
  }

  sight(request: Request, lines = this.linesOf(request)): Sighting {
    return {
      denied: this.#denied(request, lines),
      isExposed: this.surroundings.sandbox === 'unavailable',
      hasImage: this.surroundings.hasImage,
    };
  }

  /** Whether no call of this tool could pass. */
  denies(leaf: Leaf | null, tool: string, isReadOnly = true): boolean {
    const { denials } = this.policies.for(leaf, tool);
    if (leaf && objectionsToTool(this.plan.status.config, tool, isReadOnly).length > 0) return true;
    return this.#denylist.find(denials, { tool, lines: [], paths: [] }) !== null;
  }

  /** Whether a listing or a search may show the file. */
  mayShow(leaf: Leaf | null, path: string): boolean {
    const { denials } = this.policies.for(leaf, 'file_read');
    return !this.#denylist.find(denials, { tool: null, lines: [], paths: [`./${path}`] });
  }

  #denied({ leaf, summary, tool, paths = [] }: Request, lines: Deed['lines']): Violation | null {
    const { denials } = this.policies.for(leaf, tool ?? null);
    const found = this.#denylist.find(denials, { tool: tool ?? null, lines, paths });
    if (!found) return null;
    const { denial, observed } = found;
    return {
      guard: `denylist.${denial.list}`,
      level: denial.level,
      limit: denial.entry,
      observed,
      remedy: remedyForDenial(this.plan.id, denial),
      subplan_id: leaf?.id ?? null,
      action: denial.list === 'commands' ? `run \`${observed}\`` : summary,
    };
  }

  #read(text: string, isChosen: boolean): ShellLine {
    const line = this.#lines.get(text) ?? readLine(text);
    if (!isChosen) this.#lines.set(text, line);
    return line;
  }
}
