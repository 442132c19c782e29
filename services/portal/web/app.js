import { api, get } from "./api.js";
import { assistantPage } from "./assistant.js";
import { fill, h } from "./dom.js";
import { homePage, repositoriesPage, signInPage } from "./home.js";
import { knowledgePage } from "./knowledge.js";
import { action } from "./parts.js";
import { runPage } from "./run.js";
import { runsPage } from "./runs.js";

/** @type {[RegExp, Function][]} */
const pages = [
  [/^\/$/, homePage],
  [/^\/assistants\/(\d+)(?:\/(shape|deploy|widget))?$/, assistantPage],
  [/^\/repositories$/, repositoriesPage],
  [/^\/repositories\/(\d+)\/knowledge$/, knowledgePage],
  [/^\/repositories\/(\d+)(?:\/runs)?$/, runsPage],
  [/^\/runs\/([\w.-]+)$/, runPage],
];

function showAccount(session) {
  const inRepositories = /^\/(repositories|runs)/.test(location.pathname);
  fill(document.getElementById("menu"),
    h("a", { href: "/", ariaCurrent: inRepositories ? null : "true" }, "Assistants"),
    h("a", { href: "/repositories", ariaCurrent: inRepositories ? "true" : null }, "Repositories"));
  const signOut = () => api("DELETE", "/session").then(() => location.assign("/"));
  fill(document.getElementById("account"), h("div.row", h("span.soft", session.login), action("plain", "Sign out", signOut)));
}

function failurePage(error) {
  return h("section.card.stack.narrow",
    h("h1", error.status === 404 ? "Not found" : "That did not load"), h("p.soft", { role: "alert" }, error.message),
    error.status === 404 ? h("a.button", { href: "/" }, "Go to the start") : h("button", { onclick: () => location.reload() }, "Try again"));
}

async function load() {
  try {
    const session = await get("/session");
    showAccount(session);
    const found = pages.find(([pattern]) => pattern.test(location.pathname));
    if (!found) return failurePage({ status: 404, message: "There is no such page." });
    return await found[1](session, ...location.pathname.match(found[0]).slice(1));
  } catch (error) {
    return error.status === 401 ? signInPage() : failurePage(error);
  }
}

const main = document.getElementById("main");
fill(main, h("div.stack", { role: "status" }, h("h1.unseen", "Loading"), h("div.ghost"), h("div.ghost")));
fill(main, h("div.stack.loaded", await load()));
document.title = `${main.querySelector("h1").textContent} · Assay`;
