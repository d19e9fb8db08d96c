import { seeded } from '../../bench/support/random.js';

/** All the chance of one run. */
export class Dice {
  constructor(seed) {
    this.roll = seeded(seed);
  }

  chance(probability) {
    return this.roll() < probability;
  }

  /** A whole number. Both ends count. */
  between(least, most) {
    return least + Math.floor(this.roll() * (most - least + 1));
  }

  pick(list) {
    return list[this.between(0, list.length - 1)];
  }

  /** One of the keys, each as likely as its value says. */
  weighted(weights) {
    const entries = Object.entries(weights);
    let left = this.roll() * entries.reduce((sum, [, weight]) => sum + weight, 0);
    return entries.find(([, weight]) => (left -= weight) < 0)[0];
  }

  /** Most runs have none of a trouble and some have much of it, which reaches further than a little everywhere. */
  rate(share, most) {
    return this.chance(share) ? this.roll() * most : 0;
  }
}
