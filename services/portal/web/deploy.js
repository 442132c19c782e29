import { api } from "./api.js";
import { fill, form, h, labelled, outLink } from "./dom.js";
import { action, ago, badge, card, empty, lines, list, live, voice } from "./parts.js";

function deployment(base, { repository, deployed, taken, overridden }, changed) {
  const toggle = () => (deployed ? api("DELETE", `/repositories/${repository.id}/deployment`) : api("PUT", `${base}/deployments/${repository.id}`)).then(changed);
  const verb = deployed ? "Remove" : taken ? "Replace" : "Deploy";
  return h("div.row",
    h("div.main-part", h("strong", repository.name), voice(repository),
      taken && h("p.small.soft", "Another assistant works here."),
      overridden.length > 0 && h("p.small.soft", h("code", ".github/assay.yml"), ` or the operator overrides: ${overridden.join(", ").replaceAll("_", " ")}`)),
    repository.mode !== "on" && badge(repository.mode), deployed && badge("deployed"),
    repository.admin && action(deployed ? "" : "primary", [verb, h("span.unseen", ` ${repository.name}`)], toggle));
}

export async function deployTab({ repository }) {
  const base = `/assistants/${repository.id}`;
  let refreshEdits;
  const edits = await live(base, (assistant, refresh) => {
    refreshEdits = refresh;
    return list(assistant.edits, (edit) => [h("strong", edit.author), ` ${edit.what}`, h("p.small.soft", ago(edit.at))], "Nothing yet.");
  });
  const places = await live(`${base}/deployments`, (data, refresh) => [
    list(data.deployments, (row) => deployment(base, row, () => Promise.all([refresh(), refreshEdits()])), "It works in no repository that you have access to."),
    data.install_url && h("p.small.soft", "Is one missing? ", outLink(data.install_url, "Install the App on it"), "."),
  ]);
  const remove = () => confirm("Delete this assistant for good?") && api("DELETE", base).then(() => location.assign("/"));
  return h("div.split.wide",
    card("Where it works", h("p.soft", "Deploying applies this assistant's persona, and its choice of answers and reviews, in a repository. ",
      "Assay posts there without an assistant too, so removing one does not stop it."), places),
    card("Who changed what", edits, repository.admin && action("", "Delete the assistant", remove)));
}

export function widgetTab(assistant) {
  const { repository, profile } = assistant;
  if (repository.private) return empty("The widget is open to anyone, so it is only for public repositories.");
  const status = h("span.small.soft.grow", { role: "status" });
  async function save(typed) {
    const widget = { origins: lines(typed.origins), per_visitor: Number(typed.per_visitor), per_day: Number(typed.per_day) };
    fill(status);
    Object.assign(assistant, await api("PUT", `/assistants/${repository.id}`, { profile: { ...profile, widget }, revision: assistant.revision }));
    fill(status, "Saved.");
  }
  const limit = (name) => h("input", { name, type: "number", min: 1, required: true, value: profile.widget[name] });
  return h("div.split",
    card("Who may use it", form(save,
      labelled("Allowed sites, one on each line", h("textarea", { name: "origins", rows: 3, placeholder: "https://docs.example.com", value: profile.widget.origins.join("\n") })),
      h("div.split", labelled("Questions a day from one visitor", limit("per_visitor")), labelled("Questions a day in all", limit("per_day"))),
      h("div.row", status, h("button.primary", "Save")))),
    card("Add it to a page",
      h("pre", h("code", `<script src="${location.origin}/widget.js" data-assistant="${repository.id}" async></script>`)),
      h("p.soft", "With no allowed site, it is off. Visitors can learn all that is in this repository's knowledge, your notes and the persona included.")));
}
