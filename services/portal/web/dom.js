/**
 * Makes an element. A string among the children is always text, never markup.
 * @param {string} tag such as "div.card.stack"
 * @param {...any} rest perhaps the properties, and then the children
 * @returns {any}
 */
export function h(tag, ...rest) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes.filter(Boolean));
  const properties = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [key, value] of Object.entries(properties)) {
    if (key.startsWith("--")) element.style.setProperty(key, value);
    else if (key.startsWith("aria-") || key === "role") element.setAttribute(key, value);
    else element[key] = value;
  }
  return fill(element, rest);
}

/** Replaces an element's children, leaving out those that are false or empty. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** Links only to a web address, since others may have written it. */
export function outLink(address, ...children) {
  return /^https?:\/\//.test(address ?? "") ? h("a", { href: address, target: "_blank", rel: "noreferrer" }, children) : h("span", children);
}

/** Shows HTML that the server has sanitised. */
export const prose = (html) => Object.assign(h("div.prose"), { innerHTML: html });

export const avatar = (profile) => h("div.avatar", { "--hue": profile.hue, "aria-hidden": "true" }, profile.avatar);

export const labelled = (label, control) => h("label", h("span", label), control);

/** Makes a form that runs one submission at a time, and shows its error. */
export function form(submit, ...children) {
  const problem = h("p.error", { role: "alert", hidden: true });
  const element = h("form.stack", children, problem);
  element.onsubmit = async (event) => {
    event.preventDefault();
    if (element.ariaBusy === "true") return;
    element.ariaBusy = "true";
    problem.hidden = true;
    try {
      await submit(Object.fromEntries(new FormData(element)), element);
    } catch (error) {
      fill(problem, error.message).hidden = false;
    }
    element.ariaBusy = "false";
  };
  return element;
}
