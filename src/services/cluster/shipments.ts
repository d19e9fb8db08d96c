import { shipmentSchema, type Shipment } from '../../domain/cluster/parcels.js';
import { ANY, subjects, type CommitKind } from '../../domain/cluster/subjects.js';
import { must } from '../../domain/collections.js';
import { newId } from '../../domain/ids.js';
import { planRefs } from '../../domain/refs.js';
import { readBundle, writeBundle } from '../git/bundles.js';
import type { Git } from '../git/git.js';
import { commitsAmong, refsWithin, rootsOf } from '../git/history.js';
import { withScratchFile } from '../machine/scratch-file.js';
import type { Link } from '../nats/link.js';
import type { Post } from '../nats/post.js';
import { STREAMS } from '../nats/streams.js';
import { SubjectLog, type Stored } from '../nats/subject-log.js';

export interface Logged extends Shipment {
  kind: CommitKind;
  position: number;
}

/** One plan's bundles. In the order of its log, each needs only commits of those before it. */
export class Shipments {
  constructor(
    private readonly link: Link,
    private readonly post: Post,
    readonly planId: string,
  ) {}

  /** Null if none of the `commits` is one here, since any text may look like one. */
  async pack(
    git: Git,
    commits: readonly string[],
    known: readonly string[],
  ): Promise<Shipment | null> {
    const here = new Set(await commitsAmong(git, [...commits, ...known]));
    const isHere = (commit: string): boolean => here.has(commit);
    const [wanted, basis] = [commits.filter(isHere), known.filter(isHere)];
    if (wanted.length === 0) return null;
    const isFirst = basis.length === 0;
    const refs = new Map([
      ...wanted.map((commit) => [`${planRefs(this.planId)}/shipped/${commit}`, commit] as const),
      ...(isFirst ? await refsWithin(git, must(wanted[0])) : []),
    ]);
    const bundle = await withScratchFile(async (path) => {
      await writeBundle(git, path, { refs, known: basis });
      return this.post.parcels.packFile(this.planId, path);
    });
    if (!isFirst) return { commits: wanted, bundle };
    const isShallow = (await git.text(['rev-parse', '--is-shallow-repository'])) === 'true';
    return { commits: wanted, bundle, roots: await rootsOf(git, wanted), isShallow };
  }

  /** Resolves to the bundle's refs. */
  unpack(git: Git, { bundle }: Shipment): Promise<ReadonlyMap<string, string>> {
    return withScratchFile(async (path) => {
      await this.post.parcels.unpackFile(bundle, path);
      return readBundle(git, path);
    });
  }

  /** Resolves to its position in the log. */
  async log(kind: CommitKind, shipment: Shipment): Promise<number> {
    const { link, planId } = this;
    const [data, msgID] = [await this.post.seal(planId, shipment), newId()];
    const publish = (): Promise<{ seq: number }> =>
      link.js.publish(subjects.commits(planId, kind), data, { msgID });
    return (await link.persist(publish)).seq;
  }

  async *pages(
    kind: CommitKind | typeof ANY,
    from: number,
    until?: number,
  ): AsyncIterable<Logged[]> {
    const log = new SubjectLog(this.link, STREAMS.commits, subjects.commits(this.planId, kind));
    for await (const page of log.pages(from, until))
      yield (await Promise.all(page.map((stored) => this.#open(stored)))).flat();
  }

  async #open(stored: Stored): Promise<Logged[]> {
    const { position, subject } = stored;
    const opened = await this.post.open(stored.data, shipmentSchema);
    const kind = subject === subjects.commits(this.planId, 'ground') ? 'ground' : 'change';
    if ('value' in opened) return [{ ...opened.value, kind, position }];
    this.link.say(this.post.setAside(stored, opened.fault, `commits-${position}`));
    return [];
  }
}
