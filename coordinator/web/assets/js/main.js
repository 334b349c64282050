// Opens the page that the address names, and shows it in the frame.

/** @import {Page} from "./visit.js" */
import { currentAddress } from "./address.js";
import { isSignedIn, signOut } from "./api.js";
import { patch } from "./dom.js";
import { frame } from "./frame.js";
import { fleetPage } from "./pages/fleet.js";
import { impactPage } from "./pages/impact.js";
import { jobPage } from "./pages/job.js";
import { jobsPage } from "./pages/jobs.js";
import { repoPage } from "./pages/repo.js";
import { reposPage } from "./pages/repos.js";
import { reportPage, reportsPage } from "./pages/reports.js";
import { signInPage } from "./pages/sign_in.js";
import { card, empty, heading } from "./parts.js";
import { Visit } from "./visit.js";

/** @type {Map<string, (visit: Visit) => Page>} A key that ends in a slash takes an id. */
const pages = new Map([
  ["", fleetPage],
  ["jobs", jobsPage],
  ["jobs/", jobPage],
  ["repos", reposPage],
  ["repos/", repoPage],
  ["impact", impactPage],
  ["reports", reportsPage],
  ["reports/", reportPage],
  ["sign-in", signInPage],
]);

/** @returns {Page} */
const missingPage = () => ({ load: async () => {}, view: () => [heading("Not found"), card(empty("No page has this address"))] });

const app = /** @type {HTMLElement} */ (document.getElementById("app"));

/** @type {Visit | undefined} */
let visit;
let shownPlace = "";

function navigate() {
  const address = currentAddress();
  const open = isSignedIn() ? (pages.get(address.section + (address.id && "/")) ?? missingPage) : signInPage;
  const place = `${open.name} ${address.id}`;
  const next = new Visit(address, open, () => {
    if (next.ended) return;
    if (next.unauthorized) return leave();
    patch(app, frame(next, address.section, place, leave));
    document.title = `${app.querySelector("h1")?.textContent ?? "Problem"} · mars`;
    if (shownPlace && place !== shownPlace) {
      app.querySelector("main")?.focus({ preventScroll: true });
      scrollTo(0, 0);
    }
    shownPlace = place;
  });
  visit?.end();
  visit = next;
  next.run();
}

async function leave() {
  await signOut();
  navigate();
}

addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", () => document.hidden || visit?.reload());
navigate();
