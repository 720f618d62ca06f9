// main.js - the totals, the failures, the reader's choices, and drawing it all.

const DATA = JSON.parse(document.getElementById("data").textContent);

// Choices are kept by name, so that they carry over to another card or size that has the same.
const view = { card: 0, size: null, variant: null, pair: [], range: null, kind: 0, slice: 0 };

const STATUS_MEANINGS = {
  compile_error: "did not compile",
  compile_timeout: "took too long to compile",
  over_limit: "needed more than the GPU has",
  crash: "faulted, or was recorded as failed",
  timeout: "ran for too long",
  wrong_output: "gave a wrong result",
  out_of_bounds: "wrote outside its buffers",
};

const sumOfCounts = (items) => items.reduce((sum, { count }) => sum + count, 0);

function drawTotals({ card: { totals, failures, baseline, entries } }) {
  const total = (figure, text, tip) => html("div", { class: "total", tip }, html("b", {}, figure), text);
  const scope = ({ sizes }) =>
    (sizes > 1 ? ", on average" : "") + (sizes < totals.sizes ? ` at ${whole(sizes)} of ${plural(totals.sizes, "size")}` : "");
  const gain = (over, name, quality = "fast") => over?.mean &&
    total(ratio(over.mean), `as ${quality} as ${name}${scope(over)}`, [`The geometric mean over ${plural(over.sizes, "size")}`]);
  const peak = totals.tflop_s ? `${digits(totals.tflop_s)} TFLOP/s` : totals.gb_s && `${digits(totals.gb_s)} GB/s`;
  const failed = sumOfCounts(failures);
  return [
    totals.sizes === 1 && entries[0].winner && total(timeText(entries[0].winner), "the winner's time"),
    peak && total(peak, totals.sizes > 1 ? "at the best size" : "its speed"),
    gain(totals.over_default, "the default", DATA.objective ? "good" : "fast"),
    gain(totals.over_baseline, baseline),
    gain(totals.over_tuned_baseline, `tuned ${baseline}`),
    total(whole(totals.correct + failed), `tried at ${plural(totals.sizes, "size")}; ${failed ? whole(failed) : "none"} failed`),
  ];
}

function drawCauses({ status, count, causes }) {
  const rest = count - sumOfCounts(causes);
  return [
    html("h3", {}, status, html("span", { class: "note" }, ` · ${STATUS_MEANINGS[status]}`)),
    causes.map((cause) => html("div", { class: "cause" },
      html("b", {}, whole(cause.count)), cause.count > 1 ? " like " : " for ",
      html("code", {}, cause.config), ` at ${sizeText(cause.size)}`,
      cause.message && html("pre", {}, cause.message))),
    rest > 0 && cut(`Cut: ${whole(rest)} more, of other causes.`),
  ];
}

function drawFailures({ card: { totals, failures } }) {
  const failed = sumOfCounts(failures);
  if (failed === 0) return note("No configuration failed.");
  const commonest = [...failures].sort((a, b) => b.count - a.count);
  return [
    note(`${whole(failed)} of ${plural(totals.correct + failed, "try", "tries")} failed, over all sizes. `,
      "Messages that differ only in their numbers count as one cause."),
    bars(commonest.map(({ status, count }) => ({
      name: status, share: count / failed, text: whole(count), tip: [status, `${percent(count / failed)} of the failures`],
    }))),
    commonest.map(drawCauses),
  ];
}

function drawCardChoice() {
  const names = DATA.cards.map(({ name }) => name);
  return names.length > 1 && menu("card", "Card", names, view.card, (i) => (view.card = i));
}

function drawSizeChoice({ card, studied, entry }) {
  const names = studied.map(({ size }) => sizeText(size));
  return [
    menu("size", "A closer look at size", names, studied.indexOf(entry), (i) => (view.size = names[i])),
    names.length < card.totals.sizes && html("span", { class: "cut" },
      `Cut to ${names.length} of ${whole(card.totals.sizes)} sizes. `, html("code", {}, "tune report --size"), " shows any."),
  ];
}

function chosen() {
  const card = DATA.cards[view.card];
  const studied = card.entries.filter((each) => each.studied);
  const entry = studied.find(({ size }) => sizeText(size) === view.size) ?? studied.filter((each) => each.study).pop() ?? studied.at(-1);
  const { study } = entry;
  const variant = study?.variants.find(({ name }) => name === view.variant) ?? study?.variants[0];
  return { card, studied, entry, study, variant };
}

const ifCorrect = (draw) => (subject) => (subject.study ? draw(subject) : note("No configuration was correct at this size."));

const PARTS = {
  "#card-choice": drawCardChoice,
  "#totals": drawTotals,
  "#speed > div": drawSpeed,
  "#range > div": drawRange,
  "#size-choice": drawSizeChoice,
  "#energy > div": drawEnergy,
  "#objective > div": drawObjective,
  "#spread > div": ifCorrect(drawSpread),
  "#progress > div": ifCorrect(drawProgress),
  "#influence > div": ifCorrect(drawInfluence),
  "#heat > div": ifCorrect(drawHeat),
  "#failures > div": drawFailures,
  "#cards > div": drawCards,
};

let drawnWidth = 0;

function drawPage() {
  const subject = chosen();
  for (const element of document.querySelectorAll("[data-card]")) element.hidden = Number(element.dataset.card) !== view.card;
  document.getElementById("range").hidden = subject.card.ranges.length === 0;
  document.getElementById("energy").hidden = !subject.entry.energies;
  document.getElementById("objective").hidden = !subject.entry.values;
  drawnWidth = document.querySelector("main").clientWidth;
  for (const [selector, draw] of Object.entries(PARTS)) {
    const part = document.querySelector(selector);
    part.replaceChildren(...[draw({ ...subject, width: part.clientWidth })].flat(Infinity).filter(Boolean));
  }
}

// Drawing can itself bring a scroll bar, which narrows the page.
function fitPage() {
  if (document.querySelector("main").clientWidth !== drawnWidth) drawPage();
}

document.documentElement.classList.add("live");
drawPage();
fitPage();
addEventListener("resize", fitPage);
addEventListener("pointermove", showTip);
addEventListener("pointerdown", showTip);
addEventListener("scroll", () => (document.getElementById("tip").hidden = true));
