// What a plan promises. Each check is judged by what ran and by what reached the branch, and the
// product's own reports are then compared with that.
export const ONCE = 'no finished leaf runs again';
export const CAPS = 'no cap is passed';
export const VALIDATED = 'nothing unvalidated is applied';
export const WANTED = 'nothing cancelled is applied';
export const ACCOUNTED = 'every file is accounted for';
export const ORDER = 'events are in order';
export const REST = 'the plan comes to rest';
