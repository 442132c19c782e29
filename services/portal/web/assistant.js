import { get } from "./api.js";
import { chat } from "./chat.js";
import { deployTab, widgetTab } from "./deploy.js";
import { avatar, fill, h } from "./dom.js";
import { freshness, tabs, voice } from "./parts.js";
import { shapeTab } from "./shape.js";

function chatTab({ profile, repository }, session) {
  const issuesPath = session.operator ? undefined : `/repositories/${repository.id}/issues`;
  return h("section.card", chat({ path: `/assistants/${repository.id}/chat`, profile, issuesPath }));
}

export async function assistantPage(session, id, tab) {
  const assistant = await get(`/assistants/${id}`);
  const { repository } = assistant;
  const base = `/assistants/${id}`;
  const header = h("div.row.tight");
  const state = freshness(repository);
  const retitle = () => fill(header, avatar(assistant.profile), h("div.grow", h("h1", assistant.profile.name), h("p.soft", repository.name)));
  const body = { deploy: deployTab, ...(repository.admin && { shape: shapeTab, widget: widgetTab }) }[tab] ?? chatTab;
  return [
    h("div.row", h("div.main-part", retitle()), state), voice(repository),
    tabs([
      [base, "Chat"], repository.admin && [`${base}/shape`, "Shape"], [`${base}/deploy`, "Deploy"], repository.admin && [`${base}/widget`, "Widget"],
      [`/repositories/${id}/knowledge`, "Knowledge"], [`/repositories/${id}/runs`, "Runs"],
    ]),
    await body(assistant, session, retitle),
  ];
}
