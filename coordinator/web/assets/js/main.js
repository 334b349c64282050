// Shows the page that the address names.

/** @import {Address} from "./address.js" */
/** @import {Child} from "./ui.js" */
import { session } from "./api.js";
import { frame, Session } from "./frame.js";
import { keepFocusOnPage, useAddress } from "./navigation.js";
import { CampaignPage } from "./pages/campaign.js";
import { CampaignsPage, NewCampaignPage } from "./pages/campaigns.js";
import { FleetPage } from "./pages/fleet.js";
import { ImpactPage } from "./pages/impact.js";
import { JobPage } from "./pages/job.js";
import { JobsPage } from "./pages/jobs.js";
import { NewTaskPage } from "./pages/new_task.js";
import { OverviewPage } from "./pages/overview.js";
import { RepoPage } from "./pages/repo.js";
import { ReportPage, ReportsPage } from "./pages/reports.js";
import { ReposPage } from "./pages/repos.js";
import { SignInPage } from "./pages/sign_in.js";
import { WorkflowPage } from "./pages/workflow.js";
import { WorkflowsPage } from "./pages/workflows.js";
import { card, empty, heading } from "./parts.js";
import { place, render, useLayoutEffect, useState } from "./ui.js";

/** A key that ends in a slash takes an id. */
const pages = new Map(/** @type {[string, (address: Address) => Child][]} */ ([
  ["", OverviewPage],
  ["new-task", NewTaskPage],
  ["jobs", JobsPage],
  ["jobs/", JobPage],
  ["workflows", WorkflowsPage],
  ["workflows/", WorkflowPage],
  ["new-campaign", NewCampaignPage],
  ["campaigns", CampaignsPage],
  ["campaigns/", CampaignPage],
  ["repos", ReposPage],
  ["repos/", RepoPage],
  ["impact", ImpactPage],
  ["reports", ReportsPage],
  ["reports/", ReportPage],
  ["fleet", FleetPage],
]));

const MissingPage = () => [heading("Not found"), card(empty("No page has this address"))];

/** @returns {Child} */
function App() {
  const address = useAddress();
  const [pass, setPass] = useState(session);
  useLayoutEffect(() => addEventListener("storage", () => setPass(session())), []);
  const { section, id } = address;
  if (!pass || section === "sign-in") return frame(place(SignInPage, address));
  const page = place(pages.get(section + (id && "/")) ?? MissingPage, { ...address, key: `${section}/${id}` });
  return place(Session, { key: pass, section, page });
}

keepFocusOnPage();
render(place(App, {}), /** @type {HTMLElement} */ (document.getElementById("app")));
