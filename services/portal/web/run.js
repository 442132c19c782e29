import { get } from "./api.js";
import { h, outLink, prose } from "./dom.js";
import { ago, badge, card, list, voice } from "./parts.js";
import { states, thread } from "./runs.js";

const folded = (title, ...children) => h("details", h("summary", title), h("div.stack", children));

// Models put names between backticks.
const withCode = (text) => text.split(/`([^`\n]+)`/).map((part, i) => (i % 2 ? h("code", part) : part));

function finding({ title, severity, agent, path, line, body, evidence, proof, reason }) {
  return h("div.stack",
    h("div.row", h("h3.main-part", withCode(title)), badge(severity), !reason && badge(proof.status)),
    h("p.small.soft", h("code", `${path}:${line}`), ` · ${agent}`),
    reason ? h("p", `Dropped: ${reason}`) : [h("pre", evidence), h("p", withCode(body)), h("p.small.soft", proof.reason, proof.fix_tested && " The fix is tested.")],
    proof.private_cause && h("pre", proof.private_cause),
    proof.command && folded("The test and its output", h("code", proof.test_path), h("pre", proof.test_code), h("pre", `$ ${proof.command}\n${proof.output}`)));
}

function tests({ detail, failures, log_tail: log, notes }) {
  const failure = ({ name, blame, message }) => h("div.stack", h("div.row", h("code.main-part", name), badge(blame)), message && h("pre", message));
  return card("Tests", h("p", detail), failures.length > 0 && list(failures, failure), notes.map((note) => h("p.small.soft", note)),
    log && folded("The end of the log", h("pre", log)));
}

function review(result, writer) {
  return [
    card("Findings", result.walkthrough?.text && h("p.soft", result.walkthrough.text),
      Object.entries(result.agent_errors).map(([agent, cause]) => h("p.small", badge(result.agents[agent], `${agent}: `), ` ${cause}`)),
      list(result.findings, finding, writer ? "None was kept." : "None is shown. You see only what is posted on GitHub.")),
    result.dropped.length > 0 && card("Dropped", list(result.dropped, finding)),
  ];
}

function cost(run) {
  const usage = run.review?.usage;
  return card("Cost", h("div", h("p.figure", run.tokens.toLocaleString("en")), h("p.small.soft", `tokens, in ${run.seconds} s`)),
    usage?.calls > 0 && h("p.small.soft", `${usage.calls} calls to ${usage.model}: ${usage.input_tokens} tokens in (${usage.cached_tokens} cached), ${usage.output_tokens} out.`));
}

export async function runPage(_session, id) {
  const { run, repository, reply_html: reply } = await get(`/runs/${id}`);
  const moment = ({ at, what }) => h("li", h("span", what.replaceAll("_", " ")), h("span.small.soft", `${((Date.parse(at) - Date.parse(run.started_at)) / 1000).toFixed(1)} s`));
  const reasons = [run.review_reason && `No review: ${run.review_reason}.`, run.tests_reason && `No tests: ${run.tests_reason}`].filter(Boolean);
  return [
    h("a", { href: `/repositories/${repository.id}/runs` }, `← ${repository.name}`), h("h1", thread(run)),
    h("div.row", states(run), h("span.small.soft", ago(run.started_at), run.head && [" at ", h("code", run.head.slice(0, 7))], " · ",
      outLink(run.number ? `${repository.url}/issues/${run.number}` : repository.url, "On GitHub"))),
    voice(repository),
    h("div.split.wide",
      h("div.stack", reasons.length > 0 && card("Skipped", reasons.map((reason) => h("p", reason))),
        reply && card("Reply", prose(reply)), run.review && review(run.review, repository.writer), run.verdict && tests(run.verdict)),
      h("div.stack", repository.writer && cost(run), card("Timeline", h("ol.timeline", run.timeline.map(moment))))),
  ];
}
