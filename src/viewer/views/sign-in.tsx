import type { VNode } from 'preact';

import type { Reason } from '../../domain/problem.js';
import { fieldsOf } from '../parts/ask-first.js';
import { Trouble } from '../parts/states.js';
import { signIn } from '../state/line.js';

export function SignIn({ refusal }: { refusal: Reason | undefined }): VNode {
  return (
    <form
      class="card sign-in"
      onSubmit={(event) => {
        event.preventDefault();
        signIn(fieldsOf(event.currentTarget).token?.trim() ?? '');
      }}
    >
      <h1>This page needs a token</h1>
      <p>
        Open the whole address that <code>agents inspect</code> has printed. For{' '}
        <code>agents serve</code>, paste your token: the server says where its own is when it
        starts.
      </p>
      <label>
        Token
        <input
          name="token"
          type="password"
          required
          pattern="\s*[!-~]+\s*"
          autocomplete="off"
          autofocus
        />
      </label>
      <Trouble problem={refusal && { ...refusal, hint: '' }} />
      <button class="primary">Open</button>
    </form>
  );
}
