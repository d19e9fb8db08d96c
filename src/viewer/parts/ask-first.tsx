import type { ComponentChildren, VNode } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';

import type { PlanView } from '../../index.js';
import { useDeed } from '../state/deed.js';
import { Trouble } from './states.js';

/** A form's fields by name. One that is empty or not ticked is left out. */
export type Fields = Partial<Record<string, string>>;

export function fieldsOf(form: HTMLFormElement): Fields {
  const filled = [...new FormData(form)].filter(([, value]) => value !== '');
  return Object.fromEntries(filled) as Fields;
}

interface Props {
  /** Of the button that opens the dialog, and of the one that does it. */
  label: string;
  title: string;
  kind?: 'primary' | 'danger';
  children?: ComponentChildren;
  work: (fields: Fields) => Promise<PlanView>;
}

/** A button whose deed is first confirmed, or filled in. A refusal keeps what was typed. */
export function AskFirst(props: Props): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button class={props.kind} aria-haspopup="dialog" onClick={() => setOpen(true)}>
        {props.label}…
      </button>
      {isOpen && <Dialog {...props} onClose={() => setOpen(false)} />}
    </>
  );
}

function Dialog(props: Props & { onClose: () => void }): VNode {
  const { label, title, kind = 'primary', children, work, onClose } = props;
  const [dialog, heading, deed] = [useRef<HTMLDialogElement>(null), useId(), useDeed()];
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const close = (): void => dialog.current?.close();
  return (
    <dialog ref={dialog} aria-labelledby={heading} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          const fields = fieldsOf(event.currentTarget);
          void deed.run(() => work(fields)).then((isDone) => isDone && close());
        }}
      >
        <h2 id={heading}>{title}</h2>
        {children}
        <Trouble problem={deed.problem} />
        <div class="buttons">
          <button type="button" onClick={close}>
            Close
          </button>
          <button class={kind} disabled={deed.isBusy}>
            {label}
          </button>
        </div>
      </form>
    </dialog>
  );
}
