// Puts an assistant's chat on a page: <script src="https://HOST/widget.js" data-assistant="ID" async></script>
(async (/** @type {any} */ script) => {
  const file = (name) => new URL(`/static/${name}`, script.src).href;
  const [{ get }, { chat }, { h }] = await Promise.all(["api.js", "chat.js", "dom.js"].map((name) => import(file(name))));
  const path = `/widget/${encodeURIComponent(script.dataset.assistant)}`;
  const profile = await get(path).catch(() => {
    throw new Error(`Assay: the widget needs a public repository, and ${location.origin} among the assistant's allowed sites.`);
  });

  const panel = h("section", { hidden: true, "aria-label": profile.name }, chat({ path: `${path}/chat`, profile }));
  const button = h("button.primary", { "aria-expanded": "false", onclick: () => show(panel.hidden) }, `Ask ${profile.name}`);
  function show(open) {
    panel.hidden = !open;
    button.ariaExpanded = String(open);
    (open ? panel.querySelector("input") : button).focus();
  }
  const onkeydown = (event) => {
    // A documentation site's own shortcuts must not take what is typed here.
    event.stopPropagation();
    if (event.key === "Escape") show(false);
  };
  const host = h("div", { id: "assay-widget" });
  host.attachShadow({ mode: "open" }).append(
    ...["base.css", "chat.css"].map((name) => h("link", { rel: "stylesheet", href: file(name) })),
    h("div.widget", { onkeydown }, panel, button));
  document.body.append(host);
})(document.currentScript);
