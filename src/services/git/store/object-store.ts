import type { Git } from '../git.js';
import { CommitBuilder, type Edit } from './commit-builder.js';
import { ObjectReader } from './object-reader.js';
import { ObjectWriter } from './object-writer.js';

/** A long chain of commits goes to the disk in parts, so that it is never all in memory. */
const MAX_UNWRITTEN_BYTES = 2 * 2 ** 20;

/** A repository's objects, for the steps that every leaf pays for. It starts no process for a step. */
export class ObjectStore {
  readonly reader: ObjectReader;
  readonly #writer: ObjectWriter;

  constructor(readonly git: Git) {
    this.reader = new ObjectReader(git);
    this.#writer = new ObjectWriter(git);
  }

  /**
   * Makes a chain of private commits on `parent`, one for each list of edits, and has `ref` keep
   * the last. Resolves to that commit once all of this is on disk.
   */
  async commit(
    parent: string,
    ref: string,
    changes: readonly (readonly Edit[])[],
  ): Promise<string> {
    let commit = await this.reader.commit(parent);
    let builder = new CommitBuilder(this.reader, commit);
    try {
      for (const edits of changes) {
        if (builder.bytes > MAX_UNWRITTEN_BYTES) {
          await this.#writer.writePart(builder.objects, changes);
          builder = new CommitBuilder(this.reader, commit);
        }
        commit = await builder.add(edits);
      }
      await this.#writer.write(builder.objects, { ref, commit });
      return commit.oid;
    } finally {
      this.#writer.end(changes);
    }
  }

  /** Has `ref` keep a commit that git has made. */
  async keep(ref: string, commit: string): Promise<void> {
    await this.#writer.write([], { ref, commit: await this.reader.commit(commit) });
  }

  /** Ends its processes and tidies its packs. It can be used again. */
  async close(): Promise<void> {
    // What fails here has lost nothing.
    await Promise.allSettled([this.#writer.close(), this.reader.close()]);
  }
}
