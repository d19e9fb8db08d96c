import type { ComponentChildren, VNode } from 'preact';
import { useId } from 'preact/hooks';

export interface Tab {
  id: string;
  label: string;
  /** How many things there need a person. */
  count?: number;
  show: () => ComponentChildren;
}

interface Props {
  label: string;
  tabs: [Tab, ...Tab[]];
  /** One that is not there stands for the first. */
  current: string | undefined;
  onChoose: (id: string) => void;
}

export function Tabs({ label, tabs, current, onChoose }: Props): VNode {
  const own = useId();
  const shown = tabs.find(({ id }) => id === current) ?? tabs[0];
  const onKeyDown = (event: KeyboardEvent): void => {
    const at = tabs.indexOf(shown);
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[event.key];
    const next = to === undefined ? undefined : tabs.at(to % tabs.length);
    if (!next) return;
    event.preventDefault();
    onChoose(next.id);
    document.getElementById(own + next.id)?.focus();
  };
  return (
    <div class="tabs">
      <div role="tablist" aria-label={label} onKeyDown={onKeyDown}>
        {tabs.map((tab) => (
          <button
            key={tab.id}
            id={own + tab.id}
            role="tab"
            aria-selected={tab === shown}
            tabIndex={tab === shown ? 0 : -1}
            onClick={() => onChoose(tab.id)}
          >
            {tab.label}
            {Boolean(tab.count) && <span class="count">{tab.count}</span>}
          </button>
        ))}
      </div>
      <div key={shown.id} role="tabpanel" aria-labelledby={own + shown.id}>
        {shown.show()}
      </div>
    </div>
  );
}
