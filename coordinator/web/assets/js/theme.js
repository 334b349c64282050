// The choice between the system's theme, light and dark.

/** @import {Child} from "./ui.js" */
import { html, useLayoutEffect, useState } from "./ui.js";

const themeKey = "mars.theme";
const themes = ["system", "light", "dark"];

/** @returns {Child} */
export function ThemeButton() {
  const [theme, setTheme] = useState(() => localStorage.getItem(themeKey) ?? themes[0]);
  useLayoutEffect(() => {
    localStorage.setItem(themeKey, theme);
    document.documentElement.dataset.theme = theme;
  }, [theme]);
  const next = themes[(themes.indexOf(theme) + 1) % themes.length];
  return html`<button class="quiet" id="theme" onClick=${() => setTheme(next)}>Theme: ${theme}</button>`;
}
