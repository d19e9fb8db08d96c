/** Numbers from 0 up to 1, the same for the same seed (a Lehmer generator). */
export function seeded(seed) {
  const MODULUS = 2 ** 31 - 1;
  let state = (seed * 2_654_435_761) % MODULUS || 1;
  return () => (state = (state * 48_271) % MODULUS) / MODULUS;
}
