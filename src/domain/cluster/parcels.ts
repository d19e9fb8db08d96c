import { z } from 'zod';

/** Bytes of any size: in base64 in the message itself, or as parts in the object store. */
export const parcelSchema = z.union([
  z.object({ inline: z.base64() }),
  z.object({ objects: z.array(z.string()) }),
]);
export type Parcel = z.infer<typeof parcelSchema>;

const objectId = z.string().regex(/^[0-9a-f]{40,64}$/);

/** A git bundle, and the commits that it is there to deliver. */
export const shipmentSchema = z.object({
  commits: z.array(objectId).min(1),
  bundle: parcelSchema,
  /** Of a bundle that needs no other: the first commits of its history, which tell the project. */
  roots: z.array(objectId).optional(),
  /** It is from a shallow clone, so those roots have parents that it lacks. */
  isShallow: z.boolean().optional(),
});
export type Shipment = z.infer<typeof shipmentSchema>;

/** The user's dependency folders, as a tar archive. */
export const suppliesSchema = z.object({
  fingerprint: z.string(),
  /** The checkout that they were in, to which their links and scripts may lead. */
  root: z.string(),
  paths: z.array(z.string()),
  archive: parcelSchema,
});
export type PackedSupplies = z.infer<typeof suppliesSchema>;

/** What makes git treat a commit on a node as it does in the user's repository. */
export const provisionsSchema = z.object({
  /** Some tools take a project's name from its folder. */
  folder: z.string().regex(/^(?!\.\.?$)[^/\0]+$/),
  objectFormat: z.enum(['sha1', 'sha256']),
  config: z.array(z.tuple([z.string(), z.string()])),
  excludes: z.string(),
  attributes: z.string(),
  /** The entries of PATH and its like that lead into the checkout, from its top. */
  searchPaths: z.record(z.string(), z.array(z.string())),
  supplies: suppliesSchema.nullable(),
});
export type Provisions = z.infer<typeof provisionsSchema>;
