// The choice between the system's theme, light and dark.

const themeKey = "mars.theme";
const themes = ["system", "light", "dark"];

export const theme = () => localStorage.getItem(themeKey) ?? themes[0];

export function nextTheme() {
  localStorage.setItem(themeKey, themes[(themes.indexOf(theme()) + 1) % themes.length]);
  apply();
}

function apply() {
  document.documentElement.dataset.theme = theme();
}

apply();
