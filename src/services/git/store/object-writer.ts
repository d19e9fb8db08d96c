import { gitPath } from '../config.js';
import type { Git } from '../git.js';
import { ChangeChains, type Claim } from './change-chains.js';
import type { PackedObject } from './pack-format.js';
import { Packs } from './packs.js';
import { ResidentGit } from './resident-git.js';

const MOVED = 'start: ok\ncommit: ok\n';

/** What goes to the disk together. */
interface Group {
  objects: (readonly PackedObject[])[];
  claims: Claim[];
  /** Resolves to the error of each claim that git refused. */
  written: Promise<Map<Claim, Error>>;
}

/** Writes objects and then refs. All that comes while one write is under way shares the next. */
export class ObjectWriter {
  readonly #refs: ResidentGit;
  readonly #chains = new ChangeChains();
  #packs: Packs | undefined;
  #gathering: Group | undefined;
  /** The chains that are partly written, and that no ref keeps yet. */
  readonly #open = new Set<object>();
  #lastTurn: Promise<unknown> = Promise.resolve();

  constructor(private readonly git: Git) {
    this.#refs = new ResidentGit(git, ['update-ref', '--stdin']);
  }

  /** Resolves once the objects and the ref are on disk. */
  async write(objects: readonly PackedObject[], claim?: Claim): Promise<void> {
    const group: Group = (this.#gathering ??= {
      objects: [],
      claims: [],
      written: this.#inTurn(() => this.#flush(group)),
    });
    group.objects.push(objects);
    if (claim) group.claims.push(claim);
    const refusals = await group.written;
    const refusal = claim && refusals.get(claim);
    if (refusal) throw refusal;
  }

  /** Writes part of a chain, and guards it until `end` is called for that chain. */
  writePart(objects: readonly PackedObject[], chain: object): Promise<void> {
    this.#open.add(chain);
    return this.write(objects);
  }

  end(chain: object): void {
    this.#open.delete(chain);
  }

  close(): Promise<void> {
    return this.#inTurn(async () => {
      await this.#refs.close();
      await this.#packs?.finish().finally(() => this.#release());
    });
  }

  async #flush({ objects, claims }: Group): Promise<Map<Claim, Error>> {
    this.#gathering = undefined;
    const moves = this.#chains.movesFor(claims);
    const all = [...objects.flat(), ...moves.flatMap(({ link }) => link ?? [])];
    if (all.length > 0) await (this.#packs ??= await this.#openPacks()).add(all);
    const refusals = new Map<Claim, Error>();
    const updates = moves.map((move) =>
      this.#refs
        .ask(`start\nupdate ${move.ref} ${move.oid}\ncommit\n`, () => MOVED.length)
        .then(
          () => this.#chains.noteMade(move),
          (error: unknown) => move.claims.forEach((claim) => refusals.set(claim, error as Error)),
        ),
    );
    await Promise.all(updates);
    this.#release();
    return refusals;
  }

  #release(): void {
    if (this.#open.size === 0) this.#packs?.release();
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#lastTurn.then(work);
    this.#lastTurn = result.catch(() => undefined);
    return result;
  }

  async #openPacks(): Promise<Packs> {
    return new Packs(await gitPath(this.git, 'objects/pack'));
  }
}
