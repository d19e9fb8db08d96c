import { createHash, randomBytes } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { link, mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

import { z } from 'zod';

import { RIGHTS, type Right } from '../../domain/access/caller.js';
import { must } from '../../domain/collections.js';
import { Problem } from '../../domain/problem.js';
import { checkLayer } from '../../domain/settings/layers.js';
import { readText } from './text-file.js';
import { readToml, writeToml } from './toml.js';

const MIN_TOKEN_CHARS = 16;
const ID_CHARS = 12;

const grantSchema = z.strictObject({
  user: z.string(),
  rights: z.array(z.enum(RIGHTS)),
  created_at: z.string(),
  sha256: z.string(),
});

/** What is known of a token, without the token. */
export interface Grant {
  id: string;
  user: string;
  rights: Right[];
  created_at: string;
}

/** A token is random, so a quick hash is as good as a slow one. It also hides how much of a guess was right. */
const digestOf = (token: string): string => createHash('sha256').update(token).digest('hex');
const newToken = (): string => `agents_${randomBytes(32).toString('base64url')}`;

/** The tokens of a home's server. Users' are kept as hashes, a file each, so a change holds at once. */
export class Tokens {
  /** Where the server's own token is. */
  readonly source: string;
  readonly #ownPath: string;
  readonly #folder: string;
  #own: Promise<string> | undefined;

  constructor(
    private readonly home: string,
    private readonly env: NodeJS.ProcessEnv,
  ) {
    this.#ownPath = join(home, 'token');
    this.#folder = join(home, 'tokens');
    this.source = env.CLEVERAGENTS_TOKEN ? 'CLEVERAGENTS_TOKEN' : this.#ownPath;
  }

  /** The server's own, where there is one yet. */
  async findOwn(): Promise<string | null> {
    const given = this.env.CLEVERAGENTS_TOKEN;
    const token = (given || (await readText(this.#ownPath)))?.trim() ?? null;
    if (token === null || (token.length >= MIN_TOKEN_CHARS && /^[!-~]+$/.test(token))) return token;
    throw new Problem(
      'bad_input',
      `${this.source} is not a token.`,
      `A token has at least ${MIN_TOKEN_CHARS} ASCII characters, and no space. Remove it, and a server makes one.`,
    );
  }

  /** The same, made at the first use. */
  own(): Promise<string> {
    return (this.#own ??= this.findOwn().then((token) => token ?? this.#makeOwn()));
  }

  async isOwn(token: string): Promise<boolean> {
    return digestOf(token) === digestOf(await this.own());
  }

  async find(token: string): Promise<Grant | null> {
    const digest = digestOf(token);
    const found = await this.#read(digest.slice(0, ID_CHARS));
    return found?.sha256 === digest ? found.grant : null;
  }

  async add(user: string, rights: Right[]): Promise<Grant & { token: string }> {
    const token = newToken();
    const [sha256, created_at] = [digestOf(token), new Date().toISOString()];
    const id = sha256.slice(0, ID_CHARS);
    await mkdir(this.#folder, { recursive: true, mode: 0o700 });
    await writeToml(this.#pathOf(id), { user, rights, created_at, sha256 });
    return { id, user, rights, created_at, token };
  }

  async list(): Promise<Grant[]> {
    const files = existsSync(this.#folder) ? readdirSync(this.#folder) : [];
    const ids = files.flatMap((file) => /^([\da-f]+)\.toml$/.exec(file)?.[1] ?? []);
    const found = await Promise.all(ids.map((id) => this.#read(id)));
    return found
      .flatMap((one) => one?.grant ?? [])
      .sort((a, b) => a.created_at.localeCompare(b.created_at));
  }

  remove(id: string): Promise<void> {
    return rm(this.#pathOf(id), { force: true });
  }

  async #read(id: string): Promise<{ grant: Grant; sha256: string } | null> {
    const path = this.#pathOf(id);
    const layer = await readToml(path);
    if (!layer) return null;
    const hint = 'Delete the file, and make another token.';
    const { sha256, ...rest } = checkLayer(layer, grantSchema, path, hint);
    return { grant: { id, ...rest }, sha256 };
  }

  /** Of two servers that start at once, one wins the link, and both use its token. */
  async #makeOwn(): Promise<string> {
    const draft = `${this.#ownPath}.${process.pid}`;
    await mkdir(this.home, { recursive: true, mode: 0o700 });
    await writeFile(draft, `${newToken()}\n`, { mode: 0o600 });
    await link(draft, this.#ownPath)
      .catch((error: NodeJS.ErrnoException) => {
        if (error.code !== 'EEXIST') throw error;
      })
      .finally(() => rm(draft));
    return must(await this.findOwn());
  }

  #pathOf(id: string): string {
    return join(this.#folder, `${id}.toml`);
  }
}
