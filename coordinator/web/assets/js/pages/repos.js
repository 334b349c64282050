// The list of repos. The server searches and pages it.

/** @import {Address} from "../address.js" */
/** @import {RepoActivity, RepoPage} from "../types.js" */
/** @import {Child} from "../ui.js" */
import { href, redirect } from "../address.js";
import { get } from "../api.js";
import { number } from "../format.js";
import { commonestFirst, graphBadge, useGraph } from "../graph_state.js";
import { jobName } from "../job_table.js";
import { useLive } from "../live.js";
import { badge, card, empty, heading, link, noRepos, pager, soft, table, waiting, when } from "../parts.js";
import { html, place, useEffect, useLayoutEffect, useRef, useState } from "../ui.js";

const pageSize = 25;
const typingPause = 200;

/** @type {(address: Address) => Child} */
export function ReposPage({ query }) {
  const search = query.search ?? "";
  const offset = Math.max(0, Math.floor(Number(query.offset)) || 0);
  const live = useLive(`repos ${offset} ${search}`,
    () => /** @type {Promise<RepoPage>} */ (get("/repos", { search: search.trim(), offset, limit: pageSize })));

  /** @type {(page: RepoPage) => Child} */
  function list({ repos, total }) {
    if (!repos.length) return search || offset ? empty("No repo matches", "The search looks at paths, remotes and ids.") : noRepos();
    return [
      table(repos, [
        ["Repo", (repo) => link(href("repos", repo.id), repo.name), "wrap"],
        ["Path", (repo) => repo.remote || repo.path, "long"],
        ["Graph", (repo) => place(GraphCell, { repo }), "wrap"],
        ["Queued", (repo) => (repo.queued ? number(repo.queued) : soft(0)), "number"],
        ["Running", (repo) => (repo.running ? number(repo.running) : soft(0)), "number"],
        ["Last job", lastJob, "wrap"],
      ], (repo) => repo.id),
      pager(`${number(offset + 1)} to ${number(offset + repos.length)} of ${number(total)}`, [
        ["Previous", offset > 0 && href("repos", "", { search, offset: Math.max(0, offset - pageSize) })],
        ["Next", offset + pageSize < total && href("repos", "", { search, offset: offset + pageSize })],
      ]),
    ];
  }

  return [
    heading("Repos", null, place(SearchBox, { search })),
    live.data ? card(list(live.data)) : waiting(live),
  ];
}

/** @type {(props: {search: string}) => Child} The address lags behind the typing, so it sets the text only when nobody types. */
function SearchBox({ search }) {
  const box = useRef(/** @type {HTMLInputElement | null} */ (null));
  const [typed, setTyped] = useState(search);
  useLayoutEffect(() => void (document.activeElement === box.current || setTyped(search)), [search]);
  useEffect(() => {
    const timer = setTimeout(() => typed === search || redirect(href("repos", "", { search: typed })), typingPause);
    return () => clearTimeout(timer);
  }, [typed, search]);
  return html`<input ref=${box} name="search" type="search" placeholder="Find a repo" aria-label="Find a repo" size="30"
    value=${typed} onInput=${() => setTyped(box.current?.value ?? "")} />`;
}

/** @type {(props: {repo: RepoActivity}) => Child} */
function GraphCell({ repo }) {
  const answer = useGraph(repo.id, repo.last_job);
  return [graphBadge(answer), " ", soft(commonestFirst(answer?.value?.languages).slice(0, 3).map(([name]) => name).join(", "))];
}

/** @type {(repo: RepoActivity) => Child} */
const lastJob = ({ last_job: job }) =>
  job ? [badge(job.outcome || job.state), " ", link(href("jobs", job.id), jobName(job)), " ", soft(when(job.created_at))] : soft("none");
