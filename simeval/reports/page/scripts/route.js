// All that says what is on screen lives in the address, so that any view can be linked to and Back works.

export function currentRoute() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

export function linkTo(route) {
  return `#${new URLSearchParams(Object.entries(route).filter(([, value]) => value))}`;
}

export function go(route) {
  location.hash = linkTo(route);
}

/** Change the address without drawing the screen again. */
export function remember(route) {
  history.replaceState(null, "", linkTo(route));
}

export function caseRoute(route, row) {
  return { ...route, set: row.set, case: row.id, trial: null };
}

export function gridRoute(route) {
  return { ...route, set: null, case: null, trial: null };
}
