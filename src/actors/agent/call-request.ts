import type { ToolCall } from '../../domain/agent/conversation.js';
import { splitLeafTool } from '../../domain/agent/tools/split-leaf.js';
import type { Request } from '../../domain/gate/request.js';
import { requests } from '../../domain/gate/requests.js';
import { doubtsOn } from '../../domain/prevention/decisions.js';
import { breachBy, enforced, type Addition } from '../../domain/prevention/invariants.js';
import { objectionToWithheld } from '../../domain/secrets.js';
import { listSome } from '../../domain/wording.js';
import type { Leaf } from '../../domain/work.js';
import type { Workbench } from '../workbench.js';
import type { Post } from './desk.js';
import type { Prepared } from './preparing.js';

const isOutside = (path: string): boolean => /^~?\//.test(path);

/** What an agent is told if it may not make a call that changes something. */
export function objectionTo(
  shop: Workbench,
  leaf: Leaf,
  writes: readonly string[],
  input: unknown,
): string | undefined {
  return writes.length > 0 && (writes.some(isOutside) || shop.checkWrites(leaf, writes))
    ? `${listSome(writes)} is protected, or is not among the paths that this leaf may write.`
    : objectionToWithheld(input);
}

/** The lines of a write that an invariant may object to, without those that the file had before. */
export async function additionsBy(
  { shop, leaf, draft }: Pick<Post, 'shop' | 'leaf' | 'draft'>,
  path: string | undefined,
  text: unknown,
): Promise<Addition[]> {
  if (!draft || path === undefined || isOutside(path) || typeof text !== 'string') return [];
  const lines = text.split(/\r?\n/).map((line) => ({ number: null, text: line }));
  const invariants = enforced(shop.settings, 'change');
  const suspect = lines.filter((line) =>
    invariants.some((one) => breachBy(one, [], [{ path, lines: [line] }])),
  );
  if (suspect.length === 0) return [];
  const [old] = await (await shop.repository()).readTexts(draft.base, [path], Infinity);
  // What a port writes may have moved from its input. That shows once the change is made.
  if (!old && leaf?.products.length) return [];
  return [{ path, lines: suspect.filter((line) => !old?.includes(line.text)) }];
}

/** An agent's call, as the gate sees it. */
export async function requestOf(post: Post, call: ToolCall, prepared: Prepared): Promise<Request> {
  const [{ shop, leaf }, { input }] = [post, call];
  const {
    tool,
    traits,
    command,
    paths: [path, ...otherPaths],
    writes,
  } = prepared;
  const { read_only: isReadOnly, destructive: isDestructive } = traits;
  return {
    ...requests.call(leaf, { tool, isReadOnly, isDestructive, command, path, otherPaths, input }),
    objection: leaf && !isReadOnly ? objectionTo(shop, leaf, writes, input) : undefined,
    writes,
    additions: await additionsBy(post, writes[0], input.content ?? input.new_text),
    suspicions:
      tool === splitLeafTool.name
        ? doubtsOn(
            shop.record.status.config,
            'The split',
            splitLeafTool.schema.safeParse(input).data?.confidence,
          )
        : [],
    needsPerson: traits.human_approval_required,
    cannotWait: leaf === null,
  };
}
