import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';

interface Props {
  summary: ComponentChildren;
  startsOpen?: boolean;
  children: () => ComponentChildren;
}

/** Its content is neither asked for nor drawn while it is folded. */
export function Unfolding({ summary, startsOpen = false, children: show }: Props): VNode {
  const [isOpen, setOpen] = useState(startsOpen);
  return (
    <div class="unfolding">
      <button aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        {summary}
      </button>
      {isOpen && show()}
    </div>
  );
}
