// Calls to the server, with the operator's token if there is one.

import { token } from "./token.js";

const TIMEOUT_MS = 15_000;

/** A POST if there is a body. An error that the server answered with has its `status`. */
export async function request(path, { body, method = body ? "POST" : "GET", patience = TIMEOUT_MS } = {}) {
  const headers = { "Content-Type": "application/json" };
  if (token.get()) headers.Authorization = `Bearer ${token.get()}`;
  const response = await fetch(path, { method, body: body && JSON.stringify(body), headers, signal: AbortSignal.timeout(patience) });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw Object.assign(new Error(problem.error ?? `HTTP ${response.status}`), { status: response.status });
}

export const call = async (path, options) => (await request(path, options)).json();

/** `path?name=value`, less the parameters that are empty. */
export function address(path, parameters) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value || value === 0));
  return query.size ? `${path}?${query}` : path;
}

/** Those of the page's own parameters that have one of these names. */
export function given(...names) {
  return Object.fromEntries([...new URLSearchParams(location.search)].filter(([name, value]) => value && names.includes(name)));
}
