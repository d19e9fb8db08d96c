# The seed is for a test that expects a shuffle of five items to move them, and fails 1 run in 120.
# The test that is left out fails on the package as published: it expects two floats near 5e49 to
# be within 1e-12 of each other.
exec node --random-seed=1 node_modules/.bin/_mocha --recursive --reporter dot \
  --require .cleveragents/glue/require-esm.cjs \
  --invert --grep 'raise numbers to positive integer powers'
