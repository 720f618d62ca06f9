// study.js - the spread of one size's times, and the progress of its search.

function histogram(chart, { spread, times }) {
  const edge = (i) => times.fastest * (spread.top / times.fastest) ** (i / spread.bins.length);
  const { top, bottom } = chart.box;
  return spread.bins.map((count, i) => {
    const [x, width] = [chart.x(edge(i)), chart.x(edge(i + 1)) - chart.x(edge(i))];
    const height = Math.max(bottom - chart.y(count), 1.5);
    return count > 0 && [
      svg("rect", { class: "bin", x, y: bottom - height, width: Math.max(width - 1, 1), height, fill: colour(0), opacity: 0.75 }),
      target(x, top, width, bottom - top, [plural(count, "configuration"), `${timeText(edge(i))} to ${timeText(edge(i + 1))}`]),
    ];
  });
}

// Under the histogram and on its scale: each variant from its fastest to its slowest.
function variantRanges(variants, x, width) {
  const step = 30;
  return svg("svg", { class: "ranges", width, height: variants.length * step }, variants.map(({ name, times }, i) => {
    const [y, from, text] = [i * step + 22, x(times.fastest), shortened(name, 30)];
    return [
      label(Math.min(from, width - CHARACTER * text.length), y - 12, "start", text),
      line(from, y, x(times.slowest), y, { stroke: colour(0), opacity: 0.4, "stroke-width": 5, "stroke-linecap": "round" }),
      line(x(times.median), y - 5, x(times.median), y + 5, { stroke: colour(0), "stroke-width": 2 }),
      target(0, i * step, width, step, [`${name}: ${plural(times.count, "configuration")}`,
        ...["fastest", "median", "slowest"].map((key) => `${key}: ${timeText(times[key])}`)]),
    ];
  }));
}

function drawSpread({ card, entry, study, width }) {
  const { times, spread, variants } = study;
  const series = rivals(card, [entry]);
  const chart = plot({
    width, height: 240, top: 34,
    across: timeScale([times.fastest, spread.top, ...series.map(({ key }) => entry[key])]), acrossTitle: "time (log scale)",
    up: linearScale(1.05 * Math.max(...spread.bins), whole, 1), upTitle: "configurations",
  });
  const { top, bottom } = chart.box;
  chart.add(histogram(chart, study), backwards(series, ({ key, name, style }) =>
    svg("g", { tip: [name, speedText(entry, entry[key])] },
      line(chart.x(entry[key]), top - 6, chart.x(entry[key]), bottom, { stroke: colour(style), "stroke-dasharray": "3 3" }),
      mark(style, chart.x(entry[key]), top - 6, 1.1))));
  return [
    note(`${whole(spread.close)} of ${plural(times.count, "correct configuration")} came within 5% of the fastest. `,
      `The median takes ${ratio(times.median / times.fastest)} as long, and the slowest ${ratio(times.slowest / times.fastest)}.`),
    !DATA.objective && entry.winner > 1.01 * times.fastest &&
      note(`The finals chose the winner. A look outside them read ${percent(1 - times.fastest / entry.winner)} less time.`),
    html("div", { class: "controls" }, legend(series)),
    chart.root,
    variants.length > 1 && [variantRanges(variants, chart.x, width), note("Each variant's range and median.")],
    study.variants_cut > 0 && cut(`Cut to the ${variants.length} fastest of ${variants.length + study.variants_cut} variants.`),
  ];
}

function drawProgress({ entry, study, width }) {
  const { progress: { records, dots, close_at }, tries, times, variants } = study;
  const chart = plot({
    width, height: 270 + (variants.length > 1 && width > 400 ? 30 * Math.min(variants.length, 6) : 0),
    across: linearScale(1.02 * tries, whole, 1), acrossTitle: "tries",
    up: timeScale([...records, ...dots].map(([, us]) => us)), upTitle: "time (log scale)",
  });
  const until = (i) => records[i + 1]?.[0] ?? tries;
  const tip = (at, us) => [`try ${whole(at)}`, speedText(entry, us), `${ratio(us / times.fastest)} the fastest`];
  const dot = ([at, us], attributes) => svg("circle", { cx: chart.x(at), cy: chart.y(us), tip: tip(at, us), ...attributes });
  chart.add(
    dots.map((each) => dot(each, { r: 2.2, fill: colour(6), opacity: 0.45 })),
    polyline(records.flatMap(([at, us], i) => [[chart.x(at), chart.y(us)], [chart.x(until(i)), chart.y(us)]]), 0),
    records.map((each) => dot(each, { class: "record", r: 3.2, fill: colour(0), stroke: "transparent", "stroke-width": 10 })));
  return [
    note(`The fastest was try ${whole(records.at(-1)[0])} of ${whole(tries)}`,
      close_at < records.at(-1)[0] ? `, and try ${whole(close_at)} came within 5% of it. ` : ". ",
      entry.origin === "imported" ? "The order is that of the imported file." : "Failures count as tries."),
    chart.root,
    dots.length < times.count && cut(`The grey dots are cut to ${whole(dots.length)} of ${whole(times.count)} correct tries.`),
  ];
}
