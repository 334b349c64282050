// Follows the address. A new page opens at its top, and Back returns to the place and the link that were left.

/** @import {Address} from "./address.js" */
import { currentAddress } from "./address.js";
import { useLayoutEffect, useState } from "./ui.js";

/** @type {Map<number, {top: number, link?: string | null}>} Where each entry of the history was left. */
const places = new Map();

/** @returns {{entry: number, address: Address}} */
function arrive() {
  if (!history.state?.entry) history.replaceState({ entry: Math.random() }, "");
  return { entry: history.state.entry, address: currentAddress() };
}

export const focusPage = () => document.querySelector("main")?.focus({ preventScroll: true });

/** @returns {Address} */
export function useAddress() {
  const [{ entry, address }, setCurrent] = useState(arrive);

  useLayoutEffect(() => {
    history.scrollRestoration = "manual";
    // A page that was seen before is drawn at once from its last data, so it is as long as it was.
    const { top = 0, link } = places.get(entry) ?? {};
    scrollTo(0, top);
    if (link) [...document.links].find((a) => a.closest("main") && a.getAttribute("href") === link)?.focus({ preventScroll: true });

    function leave() {
      places.set(entry, { top: scrollY, link: document.activeElement?.getAttribute("href") });
      const next = arrive();
      if (next.address.section !== address.section && !document.activeElement?.closest("main")) queueMicrotask(focusPage);
      setCurrent(next);
    }
    addEventListener("hashchange", leave);
    return () => removeEventListener("hashchange", leave);
  }, [address]);

  return address;
}

/** When the control that has the focus goes, the next Tab starts from the page, and not from the browser's own bar. */
export function keepFocusOnPage() {
  /** @type {Element | undefined} */
  let focused;
  addEventListener("focusin", (event) => (focused = /** @type {Element} */ (event.target)));
  new MutationObserver(() => {
    if (focused && !focused.isConnected && document.activeElement === document.body) focusPage();
  }).observe(document.body, { childList: true, subtree: true });
}
