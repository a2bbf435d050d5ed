/** `@opkit/sdk/react`: the stored document and operations as hooks. */

import { useMemo, useSyncExternalStore } from "react";
import {
  type Input,
  type Operation,
  type OperationName,
  type OperationState,
  operation,
  type Store,
} from "./index";
import { canonical } from "./json";

/** What `store` holds, or `undefined` until its first load. Change it with `store.update`. */
export function useStore<T>(store: Store<T>): T | undefined {
  return useSyncExternalStore(store.subscribe, store.get);
}

/**
 * The current run of an operation, with the means to start, answer and cancel it. It finds a run
 * that began before the component or the view did. With `about`, such as `{ id }`, only runs whose
 * input has those fields count.
 */
export function useOperation<N extends OperationName>(
  name: N,
  about: Partial<Input<N>> = {},
): OperationState<N> & Pick<Operation<N>, "start" | "answer" | "cancel"> {
  const fields = canonical(about);
  const { subscribe, get, start, answer, cancel } = useMemo(
    () => operation(name, JSON.parse(fields)),
    [name, fields],
  );
  return { ...useSyncExternalStore(subscribe, get), start, answer, cancel };
}
