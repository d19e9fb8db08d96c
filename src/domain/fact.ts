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
