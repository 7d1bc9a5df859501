import { useSignal } from "@preact/signals";
import type { JSX } from "preact";

import { token } from "../server/rpc";
import { signIn } from "../state/directory";
import { Placeholder } from "./controls";

export function SignIn(): JSX.Element {
  const typed = useSignal("");
  const isChecking = useSignal(false);
  const isRefused = !!token.value && !isChecking.value;
  const submit = (event: Event): void => {
    event.preventDefault();
    isChecking.value = true;
    void signIn(typed.value.trim()).then(() => (isChecking.value = false));
  };
  return (
    <Placeholder title="This server needs a token">
      <p>
        {isRefused
          ? "It does not know that one."
          : "Its operator gives them out. This browser keeps yours until you sign out."}
      </p>
      <form class="sign-in" onSubmit={submit}>
        <input
          type="password"
          aria-label="Token"
          aria-invalid={isRefused}
          autoComplete="current-password"
          autoFocus
          required
          pattern="\s*[!-~]+\s*"
          onInput={(event) => (typed.value = event.currentTarget.value)}
        />
        <button class="primary" disabled={isChecking.value}>
          Sign in
        </button>
      </form>
    </Placeholder>
  );
}
