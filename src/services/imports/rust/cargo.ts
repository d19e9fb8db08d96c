import { posix } from 'node:path';

import { parse } from 'smol-toml';
import { z } from 'zod';

import { foldersAbove, pathFrom } from '../folders.js';
import type { Sources } from '../sources.js';

const text = z.string().optional();
const dependencies = z
  .record(
    z.string(),
    z.object({ path: text, package: text, workspace: z.boolean().optional() }).catch({}),
  )
  .optional();
const tables = z.object({
  dependencies,
  'dev-dependencies': dependencies,
  'build-dependencies': dependencies,
});
const targets = z.array(z.object({ path: text })).default([]);
const manifestSchema = tables.extend({
  package: z.object({ name: z.string(), edition: z.unknown().optional() }).optional(),
  lib: z.object({ name: text, path: text }).optional(),
  bin: targets,
  test: targets,
  example: targets,
  bench: targets,
  target: z.record(z.string(), tables).default({}),
  workspace: z.object({ dependencies }).optional(),
  patch: z.record(z.string(), dependencies).default({}),
});
type Manifest = z.infer<typeof manifestSchema>;

export interface Package {
  /** The crate roots that the manifest names, the library's first. They need not exist. */
  roots: string[];
  /** The root files of its own library and of those it has by `path`, by their names in code. */
  libraries: Map<string, string>;
  /** In the edition of 2015, a `use` starts at the crate's root. */
  is2015: boolean;
}

/** The repository's Cargo packages, by folder. */
export function readPackages(sources: Sources): Map<string, Package> {
  const manifests = new Map(
    sources
      .matching(/(^|\/)Cargo\.toml$/)
      .map((path) => [posix.dirname(path), parseManifest(sources.read(path))]),
  );
  const packages = new Map<string, Package>();
  for (const [folder, manifest] of manifests) {
    if (!manifest.package) continue;
    const own = libraryOf(folder, manifest);
    const { bin, test, example, bench } = manifest;
    const named = [...bin, ...test, ...example, ...bench].flatMap(({ path }) => path ?? []);
    packages.set(folder, {
      roots: [own.root, ...named.map((path) => pathFrom(folder, path))],
      libraries: new Map([[own.name, own.root], ...localDependencies(folder, manifest, manifests)]),
      is2015: (manifest.package.edition ?? '2015') === '2015',
    });
  }
  return packages;
}

/** Templates and test fixtures have manifests that Cargo could not read either. */
function parseManifest(toml: string): Manifest {
  try {
    return manifestSchema.parse(parse(toml));
  } catch {
    return manifestSchema.parse({});
  }
}

function libraryOf(folder: string, manifest: Manifest): { name: string; root: string } {
  const name = inCode(manifest.lib?.name ?? manifest.package?.name ?? '');
  return { name, root: pathFrom(folder, manifest.lib?.path ?? 'src/lib.rs') };
}

function localDependencies(
  folder: string,
  manifest: Manifest,
  manifests: ReadonlyMap<string, Manifest>,
): [name: string, root: string][] {
  const top = foldersAbove(`${folder}/`).find((above) => manifests.get(above)?.workspace) ?? folder;
  const { workspace, patch } = manifests.get(top) ?? manifest;
  const listed = [manifest, ...Object.values(manifest.target)]
    .flatMap((it) => [it.dependencies, it['dev-dependencies'], it['build-dependencies']])
    .flatMap((table) => Object.entries(table ?? {}));
  return listed.flatMap(([key, own]) => {
    const spec = (own.workspace ? workspace?.dependencies?.[key] : own) ?? {};
    const patched = Object.values(patch).map((table) => table?.[spec.package ?? key]?.path);
    const path = spec.path ?? patched.find(Boolean);
    const place = path && pathFrom(own.path ? folder : top, path);
    const dependency = place && manifests.get(place);
    if (!dependency) return [];
    const { name, root } = libraryOf(place, dependency);
    return [[spec.package ? inCode(key) : name, root]];
  });
}

function inCode(name: string): string {
  return name.replaceAll('-', '_');
}
