import { z } from 'zod';

type FactSchema<Type extends string, Shape extends z.ZodRawShape> = z.ZodObject<{
  type: z.ZodLiteral<Type>;
  subplan_id: z.ZodOptional<z.ZodString>;
  data: z.ZodObject<Shape>;
}>;

/** The schema of one type of fact. */
export function fact<Type extends string, Shape extends z.ZodRawShape>(
  type: Type,
  data: Shape,
): FactSchema<Type, Shape> {
  return z.object({
    type: z.literal(type),
    subplan_id: z.string().optional(),
    data: z.object(data),
  });
}

/** The fact as one of that subplan's. With a spread and a new key, Node 20 would make a class for each. */
export function about<Fact extends { type: string; data: unknown }>(
  subplanId: string | undefined,
  { type, data }: Fact,
): Fact {
  return { type, data, subplan_id: subplanId } as Fact & { subplan_id?: string };
}
