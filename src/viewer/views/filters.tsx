import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

import { numberText } from '../../domain/views/amounts.js';
import { STANDING_NAMES, type Standing } from '../../domain/views/standings.js';
import type { Filter } from '../model/rows.js';
import type { Counts } from '../model/scene.js';
import { Sign } from '../parts/standing.js';

interface Props {
  counts: Counts;
  filter: Filter;
  onChange: (filter: Filter) => void;
}

export function Filters({ counts, filter, onChange }: Props): VNode {
  const search = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      if (event.key !== '/' || (event.target as Element).closest('input, textarea, dialog')) return;
      event.preventDefault();
      search.current?.focus();
    };
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, []);
  const isOn = (name: Standing): boolean => filter.standings.includes(name);
  const toggle = (name: Standing): void =>
    onChange({
      ...filter,
      standings: STANDING_NAMES.filter((one) => isOn(one) !== (one === name)),
    });
  return (
    <div class="filters" role="search">
      <input
        ref={search}
        type="search"
        aria-label="Search by path"
        aria-keyshortcuts="/"
        placeholder="Search by path  ( / )"
        value={filter.search}
        onKeyDown={({ key }) => {
          if (key === 'Enter' || key === 'ArrowDown')
            document.querySelector<HTMLElement>('[role=tree]')?.focus();
        }}
        onInput={({ currentTarget }) => onChange({ ...filter, search: currentTarget.value })}
      />
      {STANDING_NAMES.filter((name) => counts[name] > 0 || isOn(name)).map((name) => (
        <button key={name} aria-pressed={isOn(name)} onClick={() => toggle(name)}>
          <Sign standing={name} /> {numberText(counts[name])} {name}
        </button>
      ))}
    </div>
  );
}
