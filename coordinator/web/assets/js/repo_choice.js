// All repos, for the controls that choose one.

/** @import {Live} from "./live.js" */
/** @import {Repo, RepoPage} from "./types.js" */
import { get } from "./api.js";
import { useLive } from "./live.js";

/** @returns {Live<Repo[]>} */
export const useRepos = () => useLive("all repos", allRepos, (repos) => (repos.length ? 30_000 : 1000));

async function allRepos() {
  /** @type {Repo[]} */
  const repos = [];
  for (;;) {
    /** @type {RepoPage} */
    const page = await get("/repos", { offset: repos.length, limit: 1000 });
    repos.push(...page.repos);
    if (!page.repos.length || repos.length >= page.total) return repos;
  }
}

/** @type {(repos: Repo[]) => [id: string, text: string][]} Repos that share a name are told apart by their place. */
export function repoOptions(repos) {
  /** @type {Map<string, number>} */
  const uses = new Map();
  for (const { name } of repos) uses.set(name, (uses.get(name) ?? 0) + 1);
  return repos.map(({ id, name, remote, path }) => [id, uses.get(name) === 1 ? name : remote || path]);
}
