import { get } from "./api.js";
import { h } from "./dom.js";
import { ago, badge, card, count, list, repositoryHeader } from "./parts.js";

export const thread = (run) => (run.number ? `#${run.number} ${run.title}` : "A merge group");

export const states = (run) => [
  run.shadow && badge("shadow"), badge(run.review_state, run.kind === "question" ? "" : "review: "), run.tests_state && badge(run.tests_state, "tests: "),
];

function chart(title, figure, caption, values) {
  const most = Math.max(...values, 1);
  const bars = values.map((value) => h("div", { "--share": `${(100 * value) / most}%`, title: value.toLocaleString("en") }));
  return card(title, h("div", h("p.figure", figure), h("p.small.soft", caption)), h("div.bars", { role: "img", "aria-label": `${title}: ${values.join(", ")}` }, bars));
}

function fixedChart(outcomes) {
  const all = (tally) => tally.fixed + tally.dismissed + tally.ignored;
  const counted = outcomes.filter(all);
  const total = counted.reduce((sum, tally) => sum + all(tally), 0);
  const fixed = counted.reduce((sum, tally) => sum + tally.fixed, 0);
  return card("Findings fixed",
    h("div", h("p.figure", total ? `${Math.round((100 * fixed) / total)}%` : "–"), h("p.small.soft", `of ${count(total, "finding")} on closed pull requests`)),
    counted.map((tally) => h("label", h("span", `${tally.agent}: ${tally.fixed} of ${all(tally)}`), h("progress", { max: all(tally), value: tally.fixed }))));
}

function charts(runs, outcomes, writer) {
  const latest = runs.slice(0, 40).reverse();
  const seconds = latest.map((run) => run.seconds).filter(Boolean);
  const median = seconds.toSorted((a, b) => a - b)[seconds.length >> 1];
  const tokens = latest.map((run) => run.tokens);
  return h("div.cards",
    chart("Latency", median ? `${median} s` : "–", `the median of ${count(seconds.length, "run")}`, seconds),
    writer && chart("Spending", tokens.reduce((sum, used) => sum + used, 0).toLocaleString("en"), `tokens in ${count(tokens.length, "run")}`, tokens),
    fixedChart(outcomes));
}

function row(run, writer) {
  const facts = [run.author, run.kind === "pull_request" && count(run.findings, writer ? "finding" : "posted finding"), writer && count(run.tokens, "token"), run.review_reason];
  return h("div.row",
    h("div.main-part", h("a", { href: `/runs/${run.id}` }, h("strong", thread(run))), h("p.small.soft", ago(run.started_at), facts.filter(Boolean).map((fact) => ` · ${fact}`))),
    states(run));
}

export async function runsPage(_session, id) {
  const [repository, { runs, outcomes }] = await Promise.all([get(`/repositories/${id}`), get(`/repositories/${id}/runs`)]);
  return [
    repositoryHeader(repository), runs.length > 0 && charts(runs, outcomes, repository.writer),
    card("Latest runs", list(runs, (run) => row(run, repository.writer), "There are none. Open a pull request or an issue; runs are kept for 14 days."),
      !repository.writer && h("p.small.soft", "Shadow runs, dropped findings and costs are for those who may write to the repository.")),
  ];
}
