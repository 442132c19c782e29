import { api } from "./api.js";
import { chat } from "./chat.js";
import { fill, form, h, labelled } from "./dom.js";
import { card } from "./parts.js";

function controls() {
  const severity = (value, text) => h("option", { value }, text);
  return {
    name: h("input", { required: true, maxLength: 60 }), avatar: h("input", { required: true }), hue: h("input", { type: "range", max: 360 }),
    description: h("textarea", { rows: 2, maxLength: 300 }), persona: h("textarea", { rows: 5, maxLength: 4000 }), starters: h("textarea", { rows: 4 }),
    language: h("input", { placeholder: "That of the question" }), review_guidance: h("textarea", { rows: 2, maxLength: 2000 }),
    min_severity: h("select", severity("minor", "All findings"), severity("major", "Major and critical"), severity("critical", "Only critical")),
    answers: h("input", { type: "checkbox" }), reviews: h("input", { type: "checkbox" }),
  };
}

function layOut(c) {
  return [
    h("div.split", labelled("Name", c.name), h("div.row.tight", labelled("Avatar", c.avatar), labelled("Colour", c.hue))),
    labelled("Description", c.description), labelled("Persona", c.persona), labelled("Starter questions, one on each line", c.starters),
    labelled("Guidance for reviews", c.review_guidance), h("div.split", labelled("Language", c.language), labelled("Findings to report", c.min_severity)),
    h("label.row", c.answers, "Answer issues and discussions"), h("label.row", c.reviews, "Review pull requests"),
  ];
}

function read(name, control) {
  if (name === "starters") return control.value.split("\n");
  return { checkbox: control.checked, range: control.valueAsNumber }[control.type] ?? control.value;
}

/** The draft and its earlier states live in this page alone, until it is saved. */
export function shapeTab(assistant, _session, retitle) {
  const path = `/assistants/${assistant.repository.id}`;
  const fields = controls();
  const earlier = [];
  let draft = assistant.profile;
  let lastEdited = "";
  const preview = chat({ path: `${path}/chat`, profile: draft, draft: () => draft });
  const said = h("p.small.soft", { role: "status" }, assistant.has_model ? "" : "No model is set, so edit the fields by hand.");
  const status = h("span.small.soft.grow", { role: "status" });
  const undo = h("button", { type: "button", onclick: () => show(earlier.pop(), "") }, "Undo");
  const unsaved = () => JSON.stringify(draft) !== JSON.stringify(assistant.profile);

  function show(next, edited) {
    [draft, lastEdited] = [next, edited];
    for (const [name, control] of Object.entries(fields)) {
      if (name !== edited) Object.assign(control, { name, checked: draft[name], value: [draft[name]].flat().join("\n") });
    }
    preview.greet(draft);
    undo.disabled = !earlier.length;
    fill(status, unsaved() ? "A draft. Nothing is live until you save." : "Saved.");
  }

  for (const [name, control] of Object.entries(fields)) {
    control.oninput = () => {
      // A run of typing in one field is one step to undo.
      if (name !== lastEdited) earlier.push(draft);
      show({ ...draft, [name]: read(name, control) }, name);
    };
  }

  async function wish({ text }, element) {
    const shaped = await api("POST", `${path}/wizard`, { profile: draft, text });
    earlier.push(draft);
    show(shaped.profile, "");
    fill(said, shaped.text);
    element.reset();
  }

  async function save() {
    Object.assign(assistant, await api("PUT", path, { profile: draft, revision: assistant.revision }));
    show(assistant.profile, "");
    retitle();
  }

  addEventListener("beforeunload", (event) => unsaved() && event.preventDefault());
  show(draft, "");
  const request = h("input.grow", { name: "text", required: true, placeholder: "Make it good at guiding newcomers", "aria-label": "What should change?" });
  return h("div.split",
    h("div.stack",
      card("Say what should change", form(wish, h("fieldset.row.tight", { disabled: !assistant.has_model }, request, h("button.primary", "Apply"))), said),
      card("Profile", form(save, layOut(fields), h("div.row", status, undo, h("button.primary", "Save"))))),
    h("div.sticky", card("Try the draft", preview)));
}
